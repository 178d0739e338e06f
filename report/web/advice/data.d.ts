/* The data that advise/write.c puts into a page: see docs/advice.md. */

interface AdviceStep {
  rank: number;
  end_us: number;
  intervals: { start: number; end: number; lane: number; name: string; activity: string }[];
}

interface PricedChange {
  change: string;
  kind: string;
  gain: number;
  gain_interval: [number, number];
  saved_us: number;
}

interface AdviceItem extends PricedChange {
  sites: string[];
  work?: string;
  step_gain?: number;
  pays_in_longer_run?: boolean;
  independent_to_pay?: number;
  independent_for_most?: number;
  assumes: string[];
  before?: AdviceStep;
  after?: AdviceStep;
}

interface Advice {
  machine: string;
  ranks: number;
  traced_ranks: number;
  measured_run_us: number;
  predicted_run_us: number;
  predicted_run_interval_us: [number, number];
  work_us: number;
  time_goes_to: { place: string; time_us: number }[];
  advice: AdviceItem[];
  not_worth_it: AdviceItem[];
  untried: number;
  warnings: string[];
  what_if: PricedChange[];
  scaling: { ranks: number; step_us: number }[];
  scaling_ends_at: number | null;
  assumptions?: string[];
}
