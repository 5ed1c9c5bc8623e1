"""What a cell of text looks like: a number, a date, a mark for a missing value, or a word."""

import re
from functools import lru_cache
from unicodedata import normalize

MARKERS = frozenset({
    "", ".", "..", "...", "-", "--", "---", "–", "—", "?", "*", "**", "***", "****", ":", "x", "/",
    "m", "mm", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "nd", "n.d.", "null", "none",
    "nil", "missing", "<na>", "\\n", "k.a.", "#n/a", "#na", "#nv", "#value!", "#div/0!", "#ref!",
    "#num!", "#null!", "#name?", "#wert!",
})  # fmt: skip

MONTHS = {
    name: number
    for number, names in enumerate(
        [
            "jan january januar jän janv janvier ene enero gen",
            "feb february februar févr février febrero fev",
            "mar march mär märz mrz mars marzo mrt",
            "apr april avr avril abr abril",
            "may mai mayo mag mei",
            "jun june juni juin junio giu",
            "jul july juli juil juillet julio lug",
            "aug august août ago agosto",
            "sep sept september septembre septiembre set",
            "oct october okt oktober octobre octubre ott out",
            "nov november novembre noviembre",
            "dec december dez dezember déc décembre dic diciembre",
        ],
        start=1,
    )
    for name in names.split()
}

# Both Python and Arrow read this pattern.
CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]\.?m\.?)?"
    r"\s*(?P<zone>[a-z]{0,5})\s*(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_MONTH = "(?:" + "|".join(MONTHS) + r")\.?"
_DATE = re.compile(
    r"(?:[a-z]{2,9}\.?,? )?"
    r"(?:\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}\.?|\d{4}[-/]\d\d?|\d\d?/\d{4}|\d{4}[- :]?[qmw]\d\d?"
    rf"|q\d[- /]?\d{{4}}|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/. ]*\d[-\d/,stndrh ]*"
    rf"|\d{{4}}[- ]{_MONTH}|\d{{4}}年\d\d?月(?:\d\d?日)?|\d{{8}}(?=[t ]\d)|\d{{10}}:\d\d)"
    rf"(?:[t_, ]+(?:{CLOCK}|\d{{4,6}}z?))?(?: - \d.*)?"
)
_CLOCK = re.compile(CLOCK)
_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]? ?[-+−]?(?:(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)?|inf)"
    r"\)?(?:\s?[%$€£¥°]\w?|\s[^\W\d][\w/²³]{0,7})?"
)
_TIME_NAME = re.compile(
    r"\b(?:date|time|datetime|timestamp|datum|zeit|zeitstempel|fecha|epoch|unix|[mhb]?jd)\b"
    r"|^(?:t|ds|dates|times|period|year|yr|yy|yyyy|jahr|month|quarter|week|days?|hours?|seconds"
    r"|minutes|years|decimal year|decyear|yyyymm(?:dd)?|utc)$"
)


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    """One of "missing", "number", "date", "clock" and "word"."""
    text = normalize("NFKC", cell).strip().lower()
    if text in MARKERS:
        return "missing"
    if len(text) > 60:
        return "word"
    if _DATE.fullmatch(text):
        return "date"
    return "number" if _NUMBER.fullmatch(text) else "clock" if _CLOCK.fullmatch(text) else "word"


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def is_comment(first_cell: str) -> bool:
    text = first_cell.lstrip()
    return text.startswith(("#", "%", "//", "!", "```")) and kind(text) != "missing"


def names_time(name: str) -> bool:
    """Whether a column's name, in lower case and without its unit, says that it holds times."""
    return bool(_TIME_NAME.search(name))
