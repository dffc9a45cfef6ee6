"""Writes small tables, and the models and predictions that a release makes of them.

    python3 scripts/model_fixtures.py target/release/nodewise tests/nodewise/fixtures/version-2 [--every-model]

Files that a release has saved must open for ever: give a new format version a new folder. No file is replaced.
"""

import random
import subprocess
import sys
from pathlib import Path

NODES = 90
CLASSES = ["ash", "birch", "cedar"]
FEATURES = ["height", "soil", "evergreen", "planted", "notes", "pests"]
# Narrower than their defaults, so that the files stay small.
NARROW = "appnp deeper-gcn drgcn gcnrn graph-smote jknet mlp rect res-gcn res-sage sage".split()
OTHERS = (
    "auto cheb correct-and-smooth dpn-gcn drop-gcn edl-gcn fast-gcn gat gcn-mm gdr grand grand-lasso open-set "
    "san trusted over-sampling under-sampling bootstrap re-weight smote embed-smote balanced-softmax bagging "
    "self-training"
).split()


def write_tables(folder: Path) -> None:
    rng = random.Random(0)
    nodes = [",".join(["id", "label", *FEATURES])]
    for node in range(NODES):
        kind = node % 3
        words = rng.sample(["tall", "old", "leaning", "split", "mossy", "young", "shaded", "bare"], 4)
        cells = [
            f"t{node}",
            "" if node % 10 == 9 else CLASSES[kind],
            "" if node % 11 == 0 else f"{rng.gauss(10 + 3 * kind, 3):.2f}",
            rng.choice(["clay", "sand", "loam", "peat"][kind : kind + 2]),
            str(rng.random() < 0.2 + 0.3 * kind).lower(),
            f"20{rng.randint(10, 24)}-0{rng.randint(1, 9)}-{rng.randint(10, 28)} {rng.randint(10, 23)}:30:00",
            " ".join(words),
            "|".join(rng.sample(["moth", "aphid", "beetle", "mite"], rng.randint(1, 3))),
        ]
        nodes.append(",".join(cells))
    edges = ["source,target,weight"]
    for node in range(NODES):
        for step in (3 * rng.randint(1, 9), rng.randint(1, 20)):
            edges.append(f"t{node},t{(node + step) % NODES},{rng.randint(1, 8) / 2}")
    (folder / "nodes.csv").write_text("\n".join(nodes) + "\n")
    (folder / "edges.csv").write_text("\n".join(edges) + "\n")


def main() -> None:
    nodewise, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "nodes.csv").exists():
        write_tables(folder)
    tables = ["--nodes", "nodes.csv", "--edges", "edges.csv"]
    models = {
        "gcn": ["--model", "gcn"],
        "fusion": ["--model", "fusion"],
        "structure": ["--model", "sage", "--directed", "--ignore", *FEATURES],
    }
    if "--every-model" in sys.argv:
        models |= {name: ["--model", name] for name in [*OTHERS, "label-propagation"]}
        models |= {name: ["--model", name, "--set", "width=8"] for name in NARROW}
        models["gcnii"] = ["--model", "gcnii", "--set", "width=8", "--set", "layers=4"]
    for name, flags in models.items():
        if (folder / f"{name}.nodewise").exists():
            continue
        # At this coverage, the few calibration nodes are enough to set thresholds.
        settings = ["--coverage", "0.7", *flags, *([] if name == "label-propagation" else ["--epochs", "20"])]
        outputs = ["--out", f"{name}.nodewise", "--predictions", f"{name}.csv"]
        subprocess.run([str(nodewise), "train", *tables, *settings, *outputs], cwd=folder, check=True)


if __name__ == "__main__":
    main()
