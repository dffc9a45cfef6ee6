"""Time an epoch of GraphSAGE in sampled batches beside DGL, on a generated graph of ogbn-products' shape.

    python3 bench/products.py [--nodes N] [--batches N]

Both sides train 3 layers of width 256, with fan-out 15/10/5 and batches of 1,024, on the same graph. Then
nodewise fits a classifier on one batch, which validates and scores every node exactly, for its time and peak
memory. The graph's files and the layers that do not fit take 7 GB in the temporary folder. Fails unless the
two sides have the same parameter count and compute a like number of rows.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import ROOT, install, ours, run

# DGL draws a node's sources anew for each layer, and so reaches a few more nodes.
ROWS_TOLERANCE = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=2_449_029, help="the size of the graph")
    parser.add_argument("--batches", type=int, help="time only this many batches")
    parser.add_argument(
        "--peers", type=Path, default=ROOT / "target/peers", help="the folder of the peers' environments"
    )
    args = parser.parse_args()
    if not (args.peers / "dgl/bin/python").exists():
        install(args.peers)
    subprocess.run(["cargo", "build", "--release", "--workspace", "--bin", "products"], cwd=ROOT, check=True)

    size, limit = ["--nodes", args.nodes], ["--batches", args.batches] if args.batches else []
    with tempfile.TemporaryDirectory() as folder:
        graph = ours("products", "write", folder, *size)
        own = ours("products", "train", folder, *size, *limit)
        peer = run(args.peers / "dgl/bin/python", "-B", ROOT / "bench/products_peer.py", folder, *limit)
        fit = ours("products", "fit", folder, *size, "--batches", 1)

    print("{nodes:,} nodes and {edges:,} edges; the highest degree is {highest_degree:,}.\n".format_map(graph))
    print("| | Batches | Seconds | Peak MiB | Mean loss | Rows of each layer | Edges of each layer |")
    print("|---|---|---|---|---|---|---|")
    for side in (own, peer):
        rows, edges = (" / ".join(f"{count:,}" for count in side[key]) for key in ("rows", "edges"))
        cells = "{variant} | {batches} | {epoch_s:.1f} | {peak_mib:,} | {loss:.3f}".format_map(side)
        print(f"| {cells} | {rows} | {edges} |")
    print(f"\nnodewise is {peer['epoch_s'] / own['epoch_s']:.1f}× as fast.")
    print("One step, exact validation and every node's verdict: {fit_s:.1f} s, {peak_mib:,} MiB.".format_map(fit))
    if own["parameters"] != peer["parameters"] or abs(sum(own["rows"]) / sum(peer["rows"]) - 1) > ROWS_TOLERANCE:
        sys.exit("the parameter counts or the rows differ")


if __name__ == "__main__":
    main()
