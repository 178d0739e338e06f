"""The default search on the demo's staged halo, with and without rewrites. All is simulated."""
from product import ROOT, rehearse

SEARCH = ("search", ROOT / "examples/graphs/gpu-halo.json", "--machine", "infiniband")


def run() -> None:
    print("Simulated us a step. Target: 1.2 times as fast with rewrites.")
    print("seed  without  its bound     with  its bound  gain  rewrites")
    for seed in range(3):
        plain = rehearse(*SEARCH, "--seed", seed, "--no-rewrites")
        rewritten = rehearse(*SEARCH, "--seed", seed)
        gain = plain["best"]["predicted_us"] / rewritten["best"]["predicted_us"]
        print(f"{seed:4}", *(f"{found['best']['predicted_us']:8.1f} {found['lower_bound_us']:10.1f}"
                             for found in (plain, rewritten)),
              f"{gain:5.2f} ", rewritten["best"]["schedule"].get("rewrites"), flush=True)
