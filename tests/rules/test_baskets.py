"""Every form of the same baskets gives the same itemsets."""

import csv
import gzip
import lzma

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from hec.mining import association_rules, frequent_itemsets, lines
from hec_miners.errors import HecError
from tests.rules import plain
from tests.support import hec

pytestmark = pytest.mark.filterwarnings("ignore:read .* as")

BASKETS = [["tea", "café"], ["café", "jam", "tea"], ["jam"], ["tea", "007"]] * 4
CLEAN = "".join(",".join(basket) + "\n" for basket in BASKETS)
EXPECTED = {items: (n, n / len(BASKETS)) for items, n in plain.itemsets(BASKETS, 1).items()}
LONG = sorted(((i, item) for i, b in enumerate(BASKETS) for item in b), key=lambda row: row[1])


def mined(baskets, **options):
    rows = frequent_itemsets(baskets, min_count=1, **options).to_pylist()
    return {tuple(row["items"]): (row["count"], row["support"]) for row in rows}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "baskets.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n").rstrip(),
    "padding": CLEAN.replace(",", " ,\t").replace("\n", " \n "),
    "spreadsheet": "".join(",".join([*b, "", ""][:3]) + "\n" for b in BASKETS) + ",,\n",
    "quotes": "".join(", ".join(f'"{item}"' for item in b) + ",\n" for b in BASKETS),
    "blanks": CLEAN.replace(",", "  ").replace("\n", " \n"),
    "quotes and blanks": CLEAN.replace(",", " ").replace("jam", '"jam"'),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "long": "order_id,product\n" + "".join(f"{i}, {item}\n" for i, item in LONG * 2) + ",\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(saved, name):
    assert mined(saved(SAVED[name])) == EXPECTED


def test_file_of_several_blocks(saved, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 1 << 16)
    found = mined(saved(CLEAN * 8000 + "late\n"))
    assert found.pop(("late",))[0] == 1
    assert {s: n for s, (n, _) in found.items()} == {s: 8000 * n for s, (n, _) in EXPECTED.items()}


def test_reading_options(saved):
    assert mined(saved(CLEAN.encode("utf-16")), encoding="utf-16") == EXPECTED
    assert mined(saved("Title\nItem 1\n" + CLEAN), skip_rows=1, header=True) == EXPECTED
    assert mined(saved(CLEAN.replace("\n", ",NA\n")), missing="NA") == EXPECTED
    wide = "n,when,what\n" + "".join(f"1,{i},{item}\n" for i, item in LONG)
    assert mined(saved(wide), id_column="when", item_column="what") == EXPECTED
    bare = "".join(f"{i},{item}\n" for i, item in LONG)
    assert mined(saved(bare), format="long", header=False) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no baskets"),
        (",,\n\n", "no baskets"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("cp1252"), "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ('a,"b\n' + CLEAN, "line 1.*never closed"),
        ("Item 1,Item 2,Item 3\n" + SAVED["spreadsheet"], "--header"),
        ("a b\n" * 30 + "c,d e\n", "--delimiter"),
        ("".join(f"{i},{item}\n" for i, item in LONG), "--format long"),
        ("order,product,price\n" + "1,tea,2\n" * 20, "--id-column"),
        ("a,b,c\n" + "d,e,f\nf,d,e\n" * 10, "--format baskets"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_unclear_or_damaged_files(saved, content, message):
    with pytest.raises(HecError, match=message):
        mined(saved(content))


def test_data_in_memory(tmp_path):
    long = pa.table({"basket": [i for i, _ in LONG], "item": [item for _, item in LONG]})
    flags = {item: [item in basket for basket in BASKETS] for item in ["007", "café", "jam", "tea"]}
    pyarrow.parquet.write_table(long, tmp_path / "long.parquet")
    forms = [
        BASKETS,
        map(set, BASKETS),
        [np.array(b) for b in BASKETS],
        [[*b, None] for b in BASKETS],
    ]
    forms += [
        pa.array(BASKETS),
        pa.table({"items": BASKETS}),
        long,
        flags,
        tmp_path / "long.parquet",
    ]
    for baskets in forms:
        assert mined(baskets) == EXPECTED


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames(library):
    frames = pytest.importorskip(library)
    assert (
        mined(frames.DataFrame({"id": [i for i, _ in LONG], "item": [x for _, x in LONG]}))
        == EXPECTED
    )
    assert mined(frames.DataFrame({"items": BASKETS})) == EXPECTED
    assert mined(frames.Series(BASKETS)) == EXPECTED


def test_items_keep_their_type_and_text():
    assert mined([[10, 9], []]).keys() == {(9,), (10,), (9, 10)}
    assert mined([[1, "a"], [2**70]], max_length=1).keys() == {("1",), ("a",), (str(2**70),)}
    for texts in ["a\0b", "a"], ["", "a"], [f"a long name, number {i}" for i in range(3000)]:
        assert mined([[text] for text in texts] * 2) == {(t,): (2, 1 / len(texts)) for t in texts}
    with pytest.raises(HecError, match="list or set of items"):
        mined(["tea,jam"])


def test_ordinary_table(saved):
    rows = [
        f"{age},{age % 2},{'yes' if age > 30 else 'no' if age > 1 else ''}" for age in range(1, 41)
    ]
    path = saved("\n".join(["age,odd,buys", *rows]))
    counts = {item: n for (item,), (n, _) in mined(path, max_length=1).items()}
    ages = ["age <= 10", "10 < age <= 20", "20 < age <= 30", "age > 30"]
    others = {"odd = 0": 20, "odd = 1": 20, "buys = no": 29, "buys = yes": 10}
    assert counts == dict.fromkeys(ages, 10) | others
    [rule] = association_rules(path, consequent="buys=yes", max_length=2).to_pylist()
    assert (rule["antecedent"], rule["lift"]) == (["age > 30"], 4)


def test_command_on_repeated_items_at_the_exact_threshold(shared):
    path = shared / "data/inputs/14_duplicate_items.basket"
    assert hec("mine", path, "--itemsets", "--min-support", 0.28).stdout == (
        'items,count,support\nbike,18,0.72\nbus,7,0.28\ntram,7,0.28\n"bus, tram",7,0.28\n'
    )
    rules = association_rules(path, min_support=0.28).to_pylist()
    assert {(*r["antecedent"], *r["consequent"], r["confidence"], r["lift"]) for r in rules} == {
        ("bus", "tram", 1, 25 / 7),
        ("tram", "bus", 1, 25 / 7),
    }


def test_command_keeps_items_as_text(tmp_path):
    hec("mine", "-", "-o", tmp_path / "out.csv", input='=1+1,"a, b",-1\n' * 3)
    with (tmp_path / "out.csv").open() as stream:
        rules = list(csv.DictReader(stream))
    assert {rule["consequent"] for rule in rules} == {"'=1+1", '"a, b"', "-1"}
    assert {(rule["count"], rule["conviction"]) for rule in rules} == {("3", "inf")}
