"""Writes the small Parquet tables of the table reader's tests, and the same tables as CSV. Needs pyarrow."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent.parent / "crates/tables/tests/fixtures"
NODES = 24


def main() -> None:
    random = np.random.default_rng(0)
    ids = 9_007_199_254_740_993 + 7 * np.arange(NODES)
    times = pd.to_datetime(1_700_000_000 + random.integers(0, 10**7, NODES), unit="s")
    nodes = pd.DataFrame(
        {
            "id": ids,
            "label": [None if node % 5 == 0 else float(node % 3) for node in range(NODES)],
            "amount": np.where(np.arange(NODES) == 3, np.nan, random.normal(size=NODES).round(5)),
            "small": random.normal(size=NODES).astype(np.float32),
            "visits": random.integers(-5, 5, NODES).astype(np.int16),
            "active": random.random(NODES) < 0.5,
            "city": pd.Categorical(random.choice(["Oslo", "São Paulo"], NODES)),
            "day": times.date,
            "nanoseconds": times.as_unit("ns"),
            "microseconds": times.as_unit("us").tz_localize("UTC"),
            "tags": [random.choice(["a", "b", "c"], node % 3, replace=False).tolist() for node in range(NODES)],
        }
    )
    edges = pd.DataFrame({"weight": random.integers(1, 9, 40) / 4, "dst": random.choice(ids, 40)})
    edges["src"] = random.choice(ids, 40)
    bare = {"store_schema": False, "write_statistics": False}
    nodes.to_parquet(FOLDER / "nodes.parquet", compression="snappy", row_group_size=16, **bare)
    for compression in ["gzip", "zstd"]:
        edges.to_parquet(FOLDER / f"edges.{compression}.parquet", compression=compression, **bare)
    nodes = nodes.assign(label=nodes["label"].astype("Int64"), tags=nodes["tags"].map("|".join))
    nodes.to_csv(FOLDER / "nodes.csv", index=False)
    edges.to_csv(FOLDER / "edges.csv", index=False)


if __name__ == "__main__":
    main()
