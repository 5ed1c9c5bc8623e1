import gzip
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest

import lstat
from lstat.series.files import numeric_columns, preloaded
from lstat.series.timeseries import SentinelWarning

DAYS = pd.date_range("2021-01-01", periods=500)
VALUES = np.round(1000 + 30 * np.random.default_rng(0).normal(size=len(DAYS)), 2)
FRAME = pd.DataFrame({"date": DAYS, "level": VALUES, "other": np.arange(len(DAYS)) % 7})


def lines(row, header="date,level", days=DAYS):
    rows = [row.format(t=t, v=v, i=i) for i, (t, v) in enumerate(zip(days, VALUES, strict=True))]
    return "\n".join([header, *rows] if header else rows) + "\n"


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


CLEAN = lines("{t:%F},{v}")


@pytest.fixture
def read(tmp_path):
    def read(content, *column, **options):
        path = tmp_path / "series.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return lstat.read(path, *column, **options)

    return read


def assert_clean(series, days=DAYS):
    found = series.to_pandas()
    assert np.array_equal(found, VALUES)
    assert (found.index == days).all()


RESAVINGS = {
    "clean": CLEAN,
    "Windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": lines("{t:%F}\t{v}", "Datum\tHöhe").encode("utf-16"),
    "cp1252": lines("{t:%F};{v};Köln", "Datum;Höhe °C;Ort").encode("cp1252"),
    "decimal commas": german(lines("{t:%F};{v}", "date;level")),
    "thousands points": german(lines("{t:%F};{v:,}", "date;level")),
    "thousands commas": lines('{t:%F},"{v:,}"'),
    "thousands blanks": lines("{t:%F};{v:_}", "date;level").replace("_", "\xa0"),
    "currency": lines("{t:%F},${v}"),
    "blanks": lines("  {t:%F} \t {v}", "# date level\n# - m"),
    "R's table": lines('"{i}" "{t:%F}" {v}', '"date" "level"'),
    "pandas' row numbers": lines("{i},{t:%F},{v}", ",date,level"),
    "padded quotes": lines('"{t:%F}", "{v}"', ' "DATE" , "Level"'),
    "no header": lines("{t:%F},{v}", None),
    "preamble": "Gauge 12, 2021\nExported,2024-05-01\nStation,12\n\n" + CLEAN,
    "units": lines("{t:%F},{v}", "date,level\nyyyy-mm-dd,cm"),
    "footer": CLEAN + "\nTotal,500123.5\n,\nSource: the 2 offices\n",
    "comment": CLEAN.replace("2021-02-01", "# serviced, 1\n#\n2021-02-01"),
    "joined files": CLEAN.replace("2021-02-01", "date,level\n2021-02-01"),
    "ragged": lines("{t:%F},{v}", "date,level,remark").replace("\n2021-02-01", ",odd\n2021-02-01"),
    "newest first": "date,level\n" + "\n".join(CLEAN.splitlines()[:0:-1]),
    "day first": lines("{t:%d/%m/%Y},{v}"),
    "month first": lines("{t.month}/{t.day}/{t:%y},{v}"),
    "points": lines("{t:%d.%m.%y},{v}"),
    "month names": lines('"{t:%a, %b %d, %Y}",{v}'),
    "Oracle dates": lines("{t:%d-%b-%y},{v}"),
    "YYYYMMDD": lines("7;{t:%Y%m%d};{v}", "station;MESS_DATUM;level").replace("7;2", "A;2"),
    "YYMMDD": lines("{t:%y%m%d},{v}"),
    "a remark": lines("{t:%F} {v}", "date level").rstrip() + " provisional",
    "three columns": lines("{t:%d,%m,%Y},{v}", "Day,Month,Year,level"),
    "three unnamed columns": lines("{t:%Y %m %d} {v}", None),
    "day of year": lines("{t:%Y,%j},{v}", "year,doy,level"),
    "spreadsheet days": "date,level\n"
    + "".join(f"{44197 + i},{v}\n" for i, v in enumerate(VALUES)),
}


@pytest.mark.parametrize("content", RESAVINGS.values(), ids=RESAVINGS)
def test_a_resaving_reads_like_the_clean_file(read, content):
    assert_clean(read(content))


HOURS = pd.date_range("2021-10-20", periods=len(DAYS), freq="h")
LOCAL = HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")


@pytest.mark.parametrize(
    ("row", "header", "hours"),
    [
        ("{t:%m/%d/%Y %I:%M %p},{v}", "when,level", HOURS),
        ("{t:%d.%m.%Y};{t:%H:%M};{v}", "Datum;Uhrzeit;level", HOURS),
        ("{t:%F %T} {v}", "time level", HOURS),
        ("{t:%F},{t.hour},{v}", "date,hour,level", HOURS),
        ("{t:%Y %m %d %H %M} {v}", "#YY MM DD hh mm WSPD\n#yr mo dy hr mn m/s", HOURS),
        ("{t:%Y%m%d%H},{v}", "date,level", HOURS),
        ("{t:%Y%m%dT%H%M%S},{v}", "date,level", HOURS),
        ("{t:%Y%m%d%H}:00,{v}", "date,level", HOURS),
        ("{t:%d/%m/%Y;%H.%M.%S};{v}", "Date;Time;level", HOURS),
        ("{t:%d.%m.%Y %H:%M} - {t:%d.%m.%Y %H}:59,{v}", "interval,level", HOURS),
        ("{t.value},{v}", "timestamp,level", HOURS),
        ("{t:%FT%TZ},{v}", "time,level", HOURS.tz_localize("UTC")),
        ("{t:%FT%T%z},{v}", "time,level", LOCAL),
        ("{t:%d.%m.%Y %H:%M},{v}", "time,level", LOCAL),
    ],
)
def test_times_of_day(read, row, header, hours):
    assert_clean(read(lines(row, header, hours)), hours)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m", "%YM%m", "%b %Y", "%Y%m", "%Y.%m", "%d/%m/%Y", "%m/%d/%y"]
)
def test_months(read, spelling):
    months = pd.date_range("1962-01-01", periods=len(DAYS), freq="MS")
    series = read(lines(f"{{t:{spelling}}},{{v}}", days=months))
    assert_clean(series, months)
    assert series.clock.unit == "month"


def test_rounded_decimal_years_are_a_grid(read):
    series = read(lines("{t:.3f},{v}", "Year,level", 1990 + np.arange(len(DAYS)) / 12))
    assert series.complete and series.clock.unit == "year"
    assert series.step == pytest.approx(1 / 12)


def test_a_named_time_zone(read):
    assert_clean(read(lines("{t:%F %T},{v}", days=LOCAL), timezone="Europe/Berlin"), LOCAL)


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["run/level"] = VALUES
        file["run/time"] = np.arange(len(DAYS))
        file["run/time"].attrs["units"] = "days since 2021-01-01"


def save_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Gauge", 12]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)


def save_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("series.csv", CLEAN)


FORMATS = {
    "xlsx": save_workbook,
    "parquet": lambda path: FRAME.set_index("date").to_parquet(path),
    "h5": save_hdf5,
    "npy": lambda path: np.save(path, FRAME.to_records(index=False)),
    "npz": lambda path: np.savez(path, date=DAYS.to_numpy("M8[D]"), level=VALUES),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "zip": save_zip,
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_formats_and_their_truncated_files(tmp_path, suffix):
    path = tmp_path / f"series.{suffix}"
    FORMATS[suffix](path)
    assert_clean(lstat.read(path, "LEVEL"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=path.name):
        lstat.read(path, "level")


def test_a_file_parsed_once_serves_every_column(tmp_path):
    path = tmp_path / "wide.csv"
    FRAME.assign(late=np.where(DAYS.year > 2021, VALUES, np.nan)).to_csv(path, index=False)
    table = preloaded(path)
    path.unlink()
    assert numeric_columns(table) == ["level", "other", "late"]
    assert_clean(lstat.read(table, "level"))
    assert lstat.read(table, "late").when(0) == "2022-01-01"


def test_data_in_memory():
    assert_clean(lstat.read(FRAME, "level"))
    assert_clean(lstat.read(pd.Series(VALUES, DAYS)))
    assert numeric_columns(FRAME) == ["level", "other"]


def test_irregular_times_with_errors_and_no_header(read):
    times = np.cumsum(np.random.default_rng(1).exponential(size=len(DAYS))) - 100
    series = read(lines("  {t}  {v}  0.25", None, times), errors=3)
    assert np.array_equal(series.irregular, times) and np.array_equal(series.values, VALUES)
    assert set(series.errors) == {0.25}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("level\n1,5\n2,25\n\n3\n", [1.5, 2.25, np.nan, 3]),
        ("0\n1.5\n2.5\n3.5\n", [1.5, 2.5, 3.5]),
        (",0\n0,1.5\n1,2.5\n2,3.5\n", [1.5, 2.5, 3.5]),
        ("level\n1.5\n#N/A\n−2.5\n3\n", [1.5, np.nan, -2.5, 3]),
        ("t;level\n0,5;987\n1,5;1.002\n2,5;1.100\n", [987, 1002, 1100]),
    ],
)
def test_small_tables(read, text, values):
    np.testing.assert_array_equal(read(text).values, values)


@pytest.mark.parametrize("marker", ["", ".", "-", "MM", " NA", "#N/A"])
def test_a_marker_is_a_gap(read, marker):
    series = read(CLEAN.replace(f"01-05,{VALUES[4]}", f"01-05,{marker}"))
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [4]


def test_missing_codes(read):
    text = CLEAN.replace(f"01-05,{VALUES[4]}", "01-05,-999")
    with pytest.warns(SentinelWarning):
        assert read(text).count == len(DAYS) - 1
    assert read(text, missing="none").values[4] == -999
    assert read(text.replace(f"01-06,{VALUES[5]}", "01-06,off"), missing=[-999, "OFF"]).count == 498


AMBIGUOUS_DATES = "date,level\n01/02/2024,1.5\n01/03/2024,2.5\n01/04/2024,3.5\n"
AMBIGUOUS_MARKS = "t;level\n1;987\n2;1.002\n3;1.100\n"


def test_options_settle_what_is_ambiguous(read):
    assert read(AMBIGUOUS_DATES, date_order="dmy").when(1) == "2024-03-01"
    assert read(AMBIGUOUS_DATES, date_order="mdy").when(1) == "2024-01-03"
    assert read(AMBIGUOUS_MARKS, decimal=",").values[1] == 1002


REFUSALS = {
    "Several columns hold numbers: level, other": FRAME.to_csv(index=False),
    "ambiguous. Give the date order": AMBIGUOUS_DATES,
    "decimal mark or a thousands mark": AMBIGUOUS_MARKS,
    "line 6, column level: 'about": CLEAN.replace("01-05,", "01-05,about "),
    "line 2, column level: 'about": "level\nabout 1.5\n2.5\n3.5\n4.5\n",
    "line 33, column date: '2021-02-30' is not a date": CLEAN.replace("2021-02-01", "2021-02-30"),
    "Line 6 has 3 cells": CLEAN.replace("01-05,", "01-05,1,"),
    "header has 2 names but its rows have 3": lines("{t:%F},1,{v}"),
    "Line 9 has 2 cells": lines("{i} {v} a", "t level flag").replace(f"7 {VALUES[7]} a", "7 a"),
    "opens in line 6 is not closed": CLEAN.replace("01-05,", '01-05,"'),
    "opens in line 501": lines('"{t:%F}",{v},n{i}', "date,level,note").replace(
        "n499", '"n\n2022-05-16,1,n'
    ),
    "more than once": CLEAN.replace("2021-01-05", "2021-01-04"),
    "one number or two": "1,5\n2,25\n1,75\n",
    "It is empty": "",
    "no rows of numbers": "date,level\n",
    "JSON": FRAME.to_json(date_format="iso"),
    "longer than": "1," * 600_000,
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(read, cause):
    with pytest.raises(ValueError, match=cause):
        read(REFUSALS[cause])


def test_an_unknown_column_lists_the_known(read):
    with pytest.raises(ValueError, match=r"Did you mean 'level'.*date, level"):
        read(CLEAN, "levle")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_file_reads_or_is_refused(read, seed):
    rng = np.random.default_rng(seed)
    texts = [text for text in RESAVINGS.values() if isinstance(text, str)]
    outcomes = set()
    for _ in range(40):
        characters = list(rng.choice(texts)[: rng.integers(1, 600)])
        for place in rng.integers(len(characters), size=rng.integers(4)):
            characters[place] = rng.choice(list('\n,;. "#-/:9e'))
        try:
            outcomes.add(read("".join(characters)).count > 0)
        except ValueError as error:
            outcomes.add("series.csv" in str(error))
    assert outcomes == {True}
