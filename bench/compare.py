"""Time nodewise beside PyTorch Geometric and DGL on the eight workloads, and print three tables.

    NODEWISE_DATA=... python3 bench/compare.py [WORKLOAD ...]

The peer on a workload is its fastest variant, for training and for inference separately: in float32 beside
our float32, and in either precision beside our bf16. The peers are installed on first use. Fails unless both
sides have the same parameter count and a like loss after 20 steps.
"""

import argparse
import json
import os
import subprocess
import sys
from operator import itemgetter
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
KEYS = ("train_ms", "infer_ms", "peak_mib")
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# Keeps PyTorch's own kernels, MKL, oneDNN, FBGEMM and DGL's LIBXSMM off AVX-512.
PEER_ON_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "LIBXSMM_TARGET": "hsw",
}

Result = dict[str, Any]
Row = dict[str, str]


def run(*command: object, environment: dict[str, str] | None = None) -> Result:
    variables = {**os.environ, **(environment or {})}
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True, env=variables)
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


def peer(folder: Path, workload: str, variant: str, *options: object, on_avx2: bool = False) -> Result:
    script = [folder / variant[:3] / "bin/python", "-B", ROOT / "bench/step_time.py"]
    return run(*script, workload, variant, *options, environment=PEER_ON_AVX2 if on_avx2 else None)


def ours(program: str, workload: str, *options: object, target: Path = TARGET) -> Result:
    return run(target / "release" / program, workload, *options)


def time_peers(folder: Path, workload: str, variants: list[str], *options: str) -> list[Result]:
    results = []
    for variant in variants:
        try:
            results.append({**peer(folder, workload, variant, *options), "name": " ".join([variant, *options])})
        except subprocess.CalledProcessError as failure:
            print(f"{workload} {variant} {options} failed and is left out: {failure.stderr[-300:]}", file=sys.stderr)
    return results


def best_of(peers: list[Result]) -> dict[str, Result]:
    if not peers:
        sys.exit("no peer could run this workload")
    return {key: min(peers, key=itemgetter(key)) for key in KEYS}


def versus(own: Result, best: dict[str, Result], key: str) -> str:
    return f"{own[key]:.4g} ({best[key][key] / own[key]:.1f}×)"


def beside(own: Result, best: dict[str, Result]) -> Row:
    return {
        "Workload": own["workload"],
        "Step": versus(own, best, "train_ms"),
        "The peer's step": "{train_ms:.4g} ({name})".format_map(best["train_ms"]),
        "Inference": versus(own, best, "infer_ms"),
        "The peer's inference": "{infer_ms:.4g} ({name})".format_map(best["infer_ms"]),
        "Peak MiB": f"{own['peak_mib']} / {best['peak_mib']['peak_mib']}",
        "First step": f"{own['first_step_ms']:.4g}",
    }


def compare(folder: Path, workload: str, variants: list[str]) -> tuple[list[Row], bool]:
    """A row of each table, which may be empty, and whether the two sides did the same work."""
    peers = time_peers(folder, workload, variants)
    own, best = ours("step_time", workload), best_of(peers)
    fastest = best["train_ms"]["variant"]
    mixed, precisions = {}, ["f32"]
    if workload not in CITATION:
        either = best_of(peers + time_peers(folder, workload, variants, "--bf16"))
        mixed, precisions = beside(ours("step_time", workload, "--precision", "bf16"), either), ["f32", "bf16"]

    narrow = {"train_ms": peer(folder, workload, fastest, on_avx2=True)}
    own_narrow = (
        ours("step_time", workload, "--path", "avx2", target=TARGET / "avx2") if own["path"] == "avx512" else own
    )
    floor = ours("step_time", workload, "--floor")
    checks = [ours("step_time", workload, "--loss-at", STEPS, "--precision", precision) for precision in precisions]
    theirs = peer(folder, workload, fastest, "--loss-at", STEPS)
    others = {
        "Workload": workload,
        "Step on AVX2": versus(own_narrow, narrow, "train_ms"),
        "Step, system allocator": versus(ours("step_time_system", workload), best, "train_ms"),
        "Step's floor": f"{floor['train']['ms']:.3g}",
        "Inference's floor": f"{floor['infer']['ms']:.3g}",
        f"Loss at step {STEPS}": " / ".join(f"{side['loss']:.3f}" for side in [*checks, theirs]),
    }
    alike = all(
        check["parameters"] == theirs["parameters"] and abs(check["loss"] / theirs["loss"] - 1) <= LOSS_TOLERANCE
        for check in checks
    )
    return [beside(own, best), mixed, others], alike


def build() -> None:
    cargo = ["cargo", "build", "--release", "--bin", "step_time"]
    subprocess.run([*cargo, "--bin", "step_time_system", "--workspace"], cwd=ROOT, check=True)
    on_avx2 = {**os.environ, "RUSTFLAGS": "--cfg nodewise_avx2", "CARGO_TARGET_DIR": str(TARGET / "avx2")}
    subprocess.run([*cargo, "--package", "nodewise-bench"], cwd=ROOT, check=True, env=on_avx2)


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
    build()
    rows, unlike = [], []
    for workload in args.workloads:
        variants = DENSE_VARIANTS + (SPARSE_VARIANTS if workload in CITATION else [])
        row, alike = compare(args.peers, workload, [name for name in variants if name in (args.variants or variants)])
        rows.append(row)
        unlike += [] if alike else [workload]
    for title, column in zip(("float32", "bf16", "Other measures, in float32"), zip(*rows, strict=True), strict=True):
        if table := [row for row in column if row]:
            print(f"\n{title}\n")
            for cells in [list(table[0]), ["---"] * len(table[0]), *(list(row.values()) for row in table)]:
                print("|", " | ".join(cells), "|")
    if unlike:
        sys.exit(f"the parameter counts or the losses differ on {', '.join(unlike)}")


if __name__ == "__main__":
    main()
