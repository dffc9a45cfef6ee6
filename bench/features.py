"""Time each part of nodewise but training beside its usual Python counterpart, and print one table.

    NODEWISE_DATA=... python3 bench/features.py [PART ...]

Each part runs on a generated input and on one ten times as large. The peers are installed on first use.
Fails unless both sides give the same answer wherever they should.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from compare import REQUIREMENTS, ROOT
from parts import PARTS

FURTHER_PEERS = "scikit-learn pandas pyarrow numba gensim matplotlib"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--peers", type=Path, default=ROOT / "target/peers", help="the folder of the environments")
    args = parser.parse_args()
    if "NODEWISE_DATA" not in os.environ or not set(args.parts) <= set(PARTS):
        parser.error(f"set NODEWISE_DATA to the dataset folder, and choose among {', '.join(PARTS)}")

    python = args.peers / "pyg/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", args.peers / "pyg"], check=True)
    packages = f"{REQUIREMENTS['pyg']} {FURTHER_PEERS}".split()
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    subprocess.run(
        ["cargo", "build", "--release", "--workspace", "--bin", "nodewise", "--bin", "part_time"], cwd=ROOT, check=True
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "bench")}
    sys.exit(subprocess.call([python, "-B", "-W", "ignore", "-m", "parts.table", *args.parts], env=environment))


if __name__ == "__main__":
    main()
