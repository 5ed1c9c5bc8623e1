import inspect

import pytest
from studies import ROOT, TINY, write_study

from lstat.estimation.options import check_options
from lstat.study.config import Estimator
from lstat.study.design import read_design
from lstat.study.reference import tables

SMALL = "scenarios:\n  one:\n    curves: {a: 0.5}\n"


def design_of(folder, changes=None):
    return read_design([write_study(folder, changes)])


def keys_of(design):
    return sorted(key for cell in design.cells for key in cell.estimator_keys.values())


def estimator(**options):
    return {"estimators": {"ls": options}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"replicatons": 3}, "unknown key `replicatons`. Did you mean `replications`"),
        (estimator(Kernel="x"), "`estimators.ls.Kernel`. Did you mean `kernel`"),
        ({"sampling": {"gaps": {"fraction": 0.1, "size": 2}}}, "`sampling.gaps.size`"),
        ({"replications": 0}, "`replications` is 0"),
        ({"replications": True}, "`replications` is True"),
        ({"N": "1, 4"}, "`N.0` is '1, 4'"),
        ({"N": 10**9}, "the limit is 200,000,000"),
        ({"scenarios": {"new": {}}}, "`scenarios.new.curves` is missing"),
        ({"scenarios": {"plain": {"curves": {"a": "__import__('os')"}}}}, "`plain`: curve of a"),
        ({"scenarios": {"plain": {"curves": {"a": "own.py:rat"}}}}, "Did you mean `rate`"),
        ({"scenarios": {"plain": {"curves": {"a": "gone.py:rate"}}}}, "gone.py: No such file"),
        ({"scenarios": {"plain": {"curves": {"a": -1}}}}, "scenario `plain`"),
        ({"scenarios": {"plain": {"estimators": "lss"}}}, "no estimator `lss`"),
        (estimator(method="mle"), "estimator `ls`: unknown method 'mle'"),
        (estimator(bandwidth="-N"), "`bandwidth` is -1"),
        (estimator(known="a"), "but a varies"),
        ({"at": {"span": [100, 500]}}, "must rise and lie within the observations"),
        ({"sampling": {"span": [-1, 400]}}, "must lie within `simulation.span`"),
        ({"sampling": {"delta": "1/sqrt(N)"}}, "under O1, N·δ_N is constant"),
        ({"sampling": {"scheme": "O2"}}, "under O2, N·δ_N grows"),
        ({"N": 2, "sampling": {"scheme": "O2", "delta": "N^-0.5"}}, "no common grid"),
        ({"sampling": {"scheme": "O2", "delta": "N^-0.5"}} | estimator(method="whittle"), "5.18"),
        ({"sampling": {"times": "poisson"}}, "ls needs a grid"),
        ({"sampling": {"measurement_noise": 0.1}}, "errors: false"),
        ({"observed": {"files": "x.csv"}}, "either `scenarios`"),
        ({"published": "own.py"}, "needs the comma-separated columns"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, message):
    with pytest.raises(ValueError) as refusal:
        design_of(tmp_path, changes)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n" + SMALL, "line 2 gives `seed` a second time"),
        (SMALL.replace("  ", "\t"), "spaces, not tabs"),
        ("", "key: value"),
        ("seed: 1:30\n" + SMALL, "`seed` is '1:30'"),
        ("a: &a [*a]", "levels"),
        ("a: " + "[" * 5000, "nested"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "values",
        ),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
    ids=lambda value: value[:12],
)
def test_an_unusable_file_is_refused(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_design([tmp_path / "study.yaml"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_spelling_order_and_comments_leave_the_keys_alone(tmp_path, encoding):
    (tmp_path / "a.yaml").write_text(
        "N: [1, 4]\nseed: 10\nscenarios:\n  no: {curves: {a: 0.5 + t/5000, variance: 0.001}}\n"
        "estimators: {x: {bandwidth: 400/sqrt(N)}}"
    )
    other = (
        "# ϑ\r\nestimators: {renamed: {bandwidth: 400 * N^-0.5, method: QML, alpha: 0.1}}\r\n"
        "scenarios:\r\n  'no':\r\n    curves: {variance: 1e-3, a: (0.5) + t / 5000}\r\n"
        "seed: 010\r\nN: [4, 1.0]\r\nranks: 3\r\nsampling:\r\n"
    )
    (tmp_path / "b.yaml").write_bytes(other.encode(encoding))
    assert keys_of(read_design([tmp_path / "a.yaml"])) == keys_of(
        read_design([tmp_path / "b.yaml"])
    )


def test_a_users_file_counts_by_its_code_and_not_its_place_or_comments(tmp_path):
    before = keys_of(design_of(tmp_path / "a"))
    study, own = write_study(tmp_path / "b"), tmp_path / "b" / "own.py"
    own.write_text("# a remark\n" + own.read_text())
    assert keys_of(read_design([study])) == before
    own.write_text(own.read_text().replace("0.5 + 0.2", "0.6 + 0.2"))
    assert not set(keys_of(read_design([study]))) & set(before)


@pytest.mark.parametrize(
    ("sampling", "step", "lag", "spacing"),
    [
        ({"delta": "0.25/N", "lag": 1}, 0.25, 1, 0.25),
        ({"delta": "1.5/N", "lag": 1}, 0.5, 1, 1.5),
        ({"scheme": "O2", "delta": "1/sqrt(N)"}, 1, 1, 2),
        ({"delta": "2/N"}, 2, None, None),
    ],
)
def test_the_grid_holds_both_lag_and_spacing(tmp_path, sampling, step, lag, spacing):
    cell = design_of(tmp_path, {"N": 4, "sampling": sampling}).cells[0]
    options = cell.estimators["ls"]["options"]
    assert (cell.sample["step"], options.get("lag"), options.get("spacing")) == (step, lag, spacing)
    assert (cell.sample["count"], options["bandwidth"]) == (1600 // step + 1, 200)


def test_every_option_of_fit_can_be_set():
    elsewhere = {"at", "lag", "spacing"}
    assert set(inspect.signature(check_options).parameters) - elsewhere <= set(
        Estimator.model_fields
    )


def test_streams_differ_by_scenario_N_replication_and_purpose(tmp_path):
    cells = design_of(tmp_path).cells
    seeds = [cell.seed(r, use) for cell in cells for r in range(3) for use in ("path", "gaps")]
    assert len({tuple(seed.generate_state(2)) for seed in seeds}) == len(TINY["N"]) * 2 * 6


@pytest.mark.parametrize(
    "file", [ROOT / "config.yaml", *ROOT.glob("workflow/studies/*.yaml")], ids=lambda f: f.name
)
def test_shipped_studies_pass_their_checks(file):
    design = read_design([file])
    assert design.cells
    if file.stem == "paper":
        assert len(design.published) == 195
        assert len(design.study.figures) == 6


def test_the_reference_page_is_current():
    page = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    for table in tables().values():
        assert table in page, "paste in the output of python -m lstat.study.reference"
