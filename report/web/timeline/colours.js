/* What the colours of spans stand for, in timelines, flame graphs and the graph of a step. */
import { legend } from "#page/ui/dom.js";

const MEANINGS = [
  { colour: "compute", label: "Host work" },
  { colour: "own", label: "Code between calls" },
  { colour: "device", label: "Kernel" },
  { colour: "copy", label: "Copy" },
  { colour: "mpi", label: "MPI" },
  { colour: "nccl", label: "NCCL" },
  { colour: "link", label: "Data on a link" },
  { colour: "late", label: "Waiting for a rank" },
  { colour: "wait", label: "Waiting for the device" },
  { colour: "ink", label: "Critical path", shape: "stroke" },
];

/** @type {(region: Region, track?: Lane["track"]) => string} */
export function colourOf({ activity, track: usual }, track = usual) {
  if (activity === "work") return track === "stream" ? "device" : "compute";
  if (activity === "transfer") return track === "link" ? "link" : "copy";
  if (activity === "nccl" || activity === "late") return activity;
  return activity === "idle" ? "wait" : "mpi";
}

/** @param {Set<string | undefined>} used */
export const legendOfColours = (used) => legend(MEANINGS.filter(({ colour }) => used.has(colour)));

/** Ranks are much alike, and decoding them all takes time. */
const BANDS_SAMPLED = 16;

/** @param {Band[]} bands */
export function legendOf(bands) {
  const used = new Set([bands[0]?.life && "own"]);
  for (const { lane, spans } of bands.slice(0, BANDS_SAMPLED).flatMap((band) => band.rows))
    for (const { region, wait } of spans)
      used.add(colourOf(region, lane.track)).add(wait && "late");
  if (bands.some((band) => band.rows[0]?.path.length)) used.add("ink");
  return legendOfColours(used);
}
