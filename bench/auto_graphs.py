"""Generated tables for bench/auto.py. Graph `number` draws all of its settings from that number.

They vary in size, degree, homophily, classes, skew, the share of labels, and the kind and the quality of features.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

KINDS = ["gaussian", "words", "transfers", "noise", "columns", "neighbours", "none", "gaussian"]


@dataclass
class Settings:
    kind: str
    nodes: int
    degree: float
    classes: int
    homophily: float
    skew: float
    labelled: float
    signal: float

    def __str__(self) -> str:
        return (
            f"{self.kind}, {self.nodes} nodes, {self.classes} classes, skew {self.skew:.0f}, "
            f"homophily {self.homophily:.1f}, {self.labelled:.0%} labelled"
        )


def settings_of(number: int) -> Settings:
    random, kind = np.random.default_rng([number, 0]), KINDS[number % len(KINDS)]
    is_binary = kind == "transfers" or random.random() < 0.3
    # Without features, only the edges can tell the classes apart.
    homophilies = [-0.6, 0.5, 0.8] if kind in ("noise", "none") else [-0.4, 0.0, 0.3, 0.6, 0.8]
    return Settings(
        kind=kind,
        nodes=int(np.exp(random.uniform(np.log(3000), np.log(20000)))),
        degree=np.exp(random.uniform(np.log(4), np.log(20))),
        classes=2 if is_binary else int(random.integers(3, 11)),
        homophily=random.choice([0.0, 0.2] if kind in ("transfers", "neighbours") else homophilies),
        skew=random.choice([8, 25] if kind == "transfers" else [1, 3, 15]),
        labelled=random.choice([0.3, 0.7] if kind in ("transfers", "neighbours") else [0.05, 0.2, 0.7]),
        signal=random.uniform(0.6, 1.6),
    )


def draw_edges(settings: Settings, labels: np.ndarray, random: Generator) -> np.ndarray:
    """A share `homophily` of the edges stays in its class, or if that is negative goes to the next class."""
    count, activity = int(settings.nodes * settings.degree / 2), random.pareto(2.5, settings.nodes) + 1
    source, target = random.choice(settings.nodes, (2, count), p=activity / activity.sum())
    heeds = random.random(count) < abs(settings.homophily)
    for label in range(settings.classes):
        members = np.flatnonzero(labels == (label + (settings.homophily < 0)) % settings.classes)
        own = heeds & (labels[source] == label)
        target[own] = random.choice(members, own.sum(), p=activity[members] / activity[members].sum())
    return np.stack([source, target])[:, source != target]


def transfers(labels: np.ndarray, ends: np.ndarray, random: Generator) -> pd.DataFrame:
    """Most of the rare class passes sums along short chains within days. The rest of it looks like anyone."""
    rows = [(a, b, random.lognormal(4, 1.2), random.uniform(0, 365)) for a, b in ends.T]
    rare = random.permutation(np.flatnonzero(labels == 1))
    for chain in np.array_split(rare[: int(0.85 * len(rare))], max(len(rare) // 5, 1)):
        path = [random.integers(len(labels)), *chain, random.integers(len(labels))]
        for _ in range(random.integers(1, 4)):
            amount, day = random.lognormal(5, 0.8), random.uniform(0, 340)
            rows += [(path[at], path[at + 1], amount * 0.97**at, day + at) for at in range(len(path) - 1)]
    table = pd.DataFrame(rows, columns=["source", "target", "amount", "day"]).sort_values("day")
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(table.pop("day").astype(int), "D")
    return table.assign(date=dates, channel=random.choice(["card", "wire", "cash"], len(table)))


def features(settings: Settings, labels: np.ndarray, random: Generator) -> pd.DataFrame:
    nodes, classes, signal = settings.nodes, settings.classes, settings.signal
    if settings.kind == "none":
        return pd.DataFrame(index=range(nodes))
    if settings.kind == "words":
        topics = np.exp(0.5 * signal * random.normal(size=(classes, 800))) / np.arange(10, 810)
        drawn = [random.choice(800, 15, p=topics[label] / topics[label].sum()) for label in labels]
        return pd.DataFrame({"text": [" ".join(f"w{word}" for word in words) for words in drawn]})
    width = int(random.choice([8, 32, 100])) if settings.kind == "gaussian" else 6
    values = random.normal(size=(nodes, width))
    if settings.kind == "gaussian":
        values += signal * random.normal(size=(classes, width))[labels] / np.sqrt(width)
    if settings.kind == "columns":
        # Each class is two clusters, so no straight line tells it from the others.
        values[:, :4] += signal * random.normal(size=(classes, 2, 4))[labels, random.integers(2, size=nodes)]
        values[:, :2] = np.exp(values[:, :2])
        values[random.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values).add_prefix("x")


def write(number: int, folder: Path) -> Settings:
    """Writes nodes.csv and edges.csv. Of the labelled nodes 70% train, and 30% of all nodes test."""
    settings, random = settings_of(number), np.random.default_rng([number, 1])
    shares = settings.skew ** -np.linspace(0, 1, settings.classes)
    labels = random.choice(settings.classes, settings.nodes, p=shares / shares.sum())
    ends, nodes = draw_edges(settings, labels, random), features(settings, labels, random)
    edges = pd.DataFrame({"source": ends[0], "target": ends[1]})
    if settings.kind == "transfers":
        edges = transfers(labels, ends, random)
    if settings.kind == "neighbours":
        heard = nodes.iloc[np.concatenate(ends)].groupby(np.concatenate(ends[::-1]))
        rule = heard["x0"].max() + 2 * heard["x1"].mean() * nodes["x2"]
        ranks = (rule.fillna(0) + random.normal(0, 0.5 / settings.signal, settings.nodes)).rank(pct=True)
        labels = np.searchsorted(np.cumsum(shares / shares.sum())[:-1], ranks)
    place = random.random(settings.nodes)
    parts = [place < 0.7 * settings.labelled, place < settings.labelled, place >= 0.7]
    split = np.select(parts, ["train", "valid", "test"], "")
    nodes = nodes.assign(label=np.where(split == "", "", np.char.add("c", labels.astype(str))), split=split)
    folder.mkdir(parents=True, exist_ok=True)
    nodes.to_csv(folder / "nodes.csv", index_label="id", float_format="%.4g")
    edges.to_csv(folder / "edges.csv", index=False, float_format="%.2f")
    return settings
