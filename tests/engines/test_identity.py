"""Labels, weights, scores and times mean the same on an engine as in memory."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import hec
from hec.cli.main import main
from hec.model_file import model_bytes
from tests.engines.support import MARKS

pd = pytest.importorskip("pandas")
from tests.readers import mixed  # noqa: E402

pytestmark = MARKS

FAULTS = Path(__file__).parents[1] / "readers" / "faults"


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


@pytest.mark.parametrize("seed", range(2))
def test_mixed_types_and_formats_give_one_model_on_dask(on_dask, seed, tmp_path):
    import dask.dataframe

    whole, parts = mixed.parts(seed)
    clean = model_bytes(hec.C45Classifier(categorical="shop").fit(whole, "label").model_)
    frame = dask.dataframe.from_map(lambda p: p, parts, meta=whole[:0], enforce_metadata=False)
    assert model_bytes(hec.C45Classifier(categorical="shop").fit(frame, "label").model_) == clean
    folder = mixed.save(parts, tmp_path / "mixed", seed)
    engine = ["--engine", "dask", "--engine-address", on_dask.engine._client.scheduler.address]
    done = CliRunner().invoke(main, ["train", str(folder), "--categorical=shop", "-o-", *engine])
    assert done.stdout_bytes == clean, done.stderr


def test_score_skips_rows_with_no_label_and_names_labels_of_another_type(lab):
    loans = pd.read_csv(FAULTS / "loans.csv")
    model = hec.C45Classifier().fit(loans, "risk")
    some = loans.assign(risk=loans.risk.where(loans.index % 2 == 1))
    assert model.score(lab.frame(arrow(some), 2), "risk") == 1
    with pytest.raises(hec.HecError, match="type that was fitted"):
        model.score(lab.frame(arrow(loans.assign(risk=1)), 2), "risk")
    with pytest.raises(hec.HecError, match="unknown to the model"):
        model.predict(lab.frame(arrow(loans.assign(member="Y")), 2))


@pytest.mark.parametrize("kind", [bool, float])
def test_weights_and_costs_find_their_classes(on_dask, kind):
    loans = pd.read_csv(FAULTS / "loans.csv")
    loans["risk"] = ((loans.risk == "high") ^ (loans.index <= 30)).astype(kind)
    estimator = hec.C45Classifier(class_weight={0: 1, 1: 30}, cost={0: 2})
    local = model_bytes(estimator.fit(loans, "risk").model_)
    assert model_bytes(estimator.fit(on_dask.frame(arrow(loans), 2), "risk").model_) == local


def test_spark_moves_no_instant_whatever_its_zone(spark_lab):
    session, hours = spark_lab.engine._session, FAULTS / "hours.parquet"
    usual = session.conf.get("spark.sql.session.timeZone")
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        frame = session.read.parquet(str(hours))
        assert hec.C45Classifier().fit(hours, "late").score(frame, "late") == 1
        model = hec.C45Classifier().fit(frame, "late")
    finally:
        session.conf.set("spark.sql.session.timeZone", usual)
    assert model.score(hours, "late") == 1
    local = pyarrow.parquet.read_table(hours).to_pandas()
    local["at"] = local["at"].dt.tz_convert("America/New_York").dt.tz_localize(None)
    assert model.score(local, "late") == 1
