"""One table, saved whole and as several files that disagree on types and formats."""

import json

import numpy as np
import pandas as pd


def table(random, rows):
    frame = pd.DataFrame(
        {
            "rate": random.integers(1, 10, rows) / 10,
            "wait": pd.to_timedelta(random.integers(0, 6, rows) * 900, "s"),
            "member": random.random(rows) < 0.5,
            "shop": random.choice([7, 12, 12345678901], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 9, rows), "D"),
        }
    )
    signs = [
        frame.rate > 0.3,
        frame.wait > pd.Timedelta(minutes=30),
        frame.member,
        frame.shop == 12,
        frame.day > "2024-01-04",
    ]
    return frame.assign(label=np.clip(sum(sign.astype(int) for sign in signs) - 1, 0, 2))


# The first of each is the table's own.
TYPES = {
    "rate": ["float64", "float32", str],
    "wait": ["timedelta64[s]", "timedelta64[ms]", "timedelta64[ns]"],
    "member": [bool, int, float, str],
    "shop": ["int64", "float64", str],
    "day": ["datetime64[s]", "datetime64[ns]", str],
    "label": ["int64", "int8", "float64", "float32", str],
}


def retyped(part, random):
    return part.astype({name: kinds[random.integers(len(kinds))] for name, kinds in TYPES.items()})


def parts(seed, count=6, rows=100):
    """The whole table, and its parts. The first part keeps the table's types."""
    random = np.random.default_rng(seed)
    whole = table(random, count * rows)
    first, *others = (whole[start : start + rows] for start in range(0, len(whole), rows))
    return whole, [first, *(retyped(part, random) for part in others)]


def save(parts, folder, seed):
    folder.mkdir()
    for number, part in enumerate(parts):
        form = (seed + number) % 3
        if form == 0:
            part.to_parquet(folder / f"{number}.parquet", index=False)
        elif form == 1:
            part.to_csv(folder / f"{number}.csv", index=False)
        else:
            # JSON has no float32, so a program writes its digits.
            narrow = part.select_dtypes("float32").astype(str).astype(float)
            rows = part.assign(**narrow).to_dict("records")
            lines = (json.dumps(row, default=str) + "\n" for row in rows)
            (folder / f"{number}.jsonl").write_text("".join(lines))
    return folder
