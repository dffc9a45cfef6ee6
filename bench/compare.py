"""Time nodewise beside PyTorch Geometric and DGL on the eight workloads, and print one table.

    NODEWISE_DATA=... python3 bench/compare.py [WORKLOAD ...]

The peer on a workload is its fastest variant, for training and for inference separately. The peers
are installed on first use. Fails unless both sides have the same parameter count and a like loss
after 20 steps.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = {
    "pyg": "torch==2.11.0 torch_geometric==2.8.1 scipy",
    "dgl": "torch==2.2.1 dgl==2.1.0 torchdata==0.7.1 numpy<2 scipy pandas pydantic pyyaml setuptools packaging",
}
CITATION = ["cora-gcn", "cora-gat", "pubmed-gcn", "pubmed-gat"]
WORKLOADS = [*CITATION, "arxiv-gcn", "arxiv-sage", "arxiv-gat", "ppi-gat"]
DENSE_VARIANTS = ["pyg", "pyg-csr", "pyg-compile", "dgl"]
SPARSE_VARIANTS = ["pyg+sparse", "pyg-csr+sparse", "dgl+sparse"]
STEPS = 20
# The two sides draw different weights and dropout, and DGL starts from other distributions.
LOSS_TOLERANCE = 0.1

Result = dict[str, Any]


def run(*command: object) -> Result:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True)
    result: Result = json.loads(done.stdout.splitlines()[-1])
    print(result, file=sys.stderr, flush=True)
    return result


def install(folder: Path) -> None:
    for library, requirements in REQUIREMENTS.items():
        if not (folder / library / "bin/python").exists():
            subprocess.run([sys.executable, "-m", "venv", folder / library], check=True)
        subprocess.run(
            [folder / library / "bin/python", "-m", "pip", "install", "-q", *requirements.split()], check=True
        )


def peer(folder: Path, workload: str, variant: str, *options: object) -> Result:
    return run(folder / variant[:3] / "bin/python", "-B", ROOT / "bench/step_time.py", workload, variant, *options)


def ours(program: str, workload: str, *options: object) -> Result:
    return run(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / program, workload, *options)


def time_peers(folder: Path, workload: str, variants: list[str]) -> list[Result]:
    results = []
    for variant in variants:
        try:
            results.append(peer(folder, workload, variant))
        except subprocess.CalledProcessError as failure:
            print(f"{workload} {variant} failed and is left out: {failure.stderr[-300:]}", file=sys.stderr)
    if not results:
        sys.exit(f"no peer could run {workload}")
    return results


def compare(folder: Path, workload: str, variants: list[str]) -> tuple[dict[str, str], bool]:
    """One row of the table, and whether the two sides did the same work."""
    peers = time_peers(folder, workload, variants)
    best = {key: min(peers, key=lambda result: result[key]) for key in ("train_ms", "infer_ms", "peak_mib")}  # noqa: B023
    own = ours("step_time", workload)
    others = {"system allocator": ours("step_time_system", workload)}
    if own["path"] == "avx512":
        others["AVX2"] = ours("step_time", workload, "--path", "avx2")
    floor = ours("step_time", workload, "--floor")
    check = (
        ours("step_time", workload, "--loss-at", STEPS),
        peer(folder, workload, best["train_ms"]["variant"], "--loss-at", STEPS),
    )

    def versus(result: Result, key: str) -> str:
        return f"{result[key]:.4g} ({best[key][key] / result[key]:.1f}×)"

    row = {
        "Workload": workload,
        "Step, ms": versus(own, "train_ms"),
        "Step's floor": f"{floor['train']['ms']:.3g}",
        "Peer's step": "{train_ms:.4g} ({variant})".format_map(best["train_ms"]),
        **{f"Step, {name}": versus(result, "train_ms") for name, result in others.items()},
        "First step, ms": f"{own['first_step_ms']:.4g}",
        "Inference, ms": versus(own, "infer_ms"),
        "Inference's floor": f"{floor['infer']['ms']:.3g}",
        "Peer's inference": "{infer_ms:.4g} ({variant})".format_map(best["infer_ms"]),
        "Peak MiB, ours / peer's": f"{own['peak_mib']} / {best['peak_mib']['peak_mib']}",
        "Parameters": " / ".join(str(side["parameters"]) for side in check),
        f"Loss at step {STEPS}": " / ".join(f"{side['loss']:.3f}" for side in check),
    }
    same_size = check[0]["parameters"] == check[1]["parameters"]
    return row, same_size and abs(check[0]["loss"] / check[1]["loss"] - 1) <= LOSS_TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=WORKLOADS, help=", ".join(WORKLOADS))
    parser.add_argument(
        "--peers", type=Path, default=ROOT / "target/peers", help="the folder of the peers' environments"
    )
    parser.add_argument("--variants", nargs="+", choices=DENSE_VARIANTS + SPARSE_VARIANTS, help="only these variants")
    args = parser.parse_args()
    if "NODEWISE_DATA" not in os.environ or not set(args.workloads) <= set(WORKLOADS):
        parser.error(f"set NODEWISE_DATA to the dataset folder, and choose among {', '.join(WORKLOADS)}")

    install(args.peers)
    subprocess.run(
        ["cargo", "build", "--release", "--workspace", "--bin", "step_time", "--bin", "step_time_system"],
        cwd=ROOT,
        check=True,
    )
    rows, unlike = [], []
    for workload in args.workloads:
        variants = DENSE_VARIANTS + (SPARSE_VARIANTS if workload in CITATION else [])
        row, alike = compare(args.peers, workload, [name for name in variants if name in (args.variants or variants)])
        rows.append(row)
        unlike += [] if alike else [workload]
    for cells in [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]:
        print("|", " | ".join(cells), "|")
    if unlike:
        sys.exit(f"the parameter counts or the losses differ on {', '.join(unlike)}")


if __name__ == "__main__":
    main()
