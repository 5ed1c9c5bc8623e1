"""What a study file may say. The tables of docs/config.md are written from these classes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MOST_REPLICATIONS = 10**8
MOST_POINTS = 10**5

Measure = Literal[
    "std_err", "coverage", "band", "half_life", "constancy", "whiteness", "order", "forecast"
]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | None) else [value]


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number, not yes or no")
    return value


def _lower_case(value: Any) -> Any:
    """Built-in names have one spelling in keys and tables. A user's file keeps its own."""
    return value.lower().replace(" ", "") if isinstance(value, str) and ":" not in value else value


AnyCase = BeforeValidator(_lower_case)
Choice = Annotated[str, AnyCase]
OneOrMore = BeforeValidator(_listed)
Number = Annotated[float, BeforeValidator(_no_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, BeforeValidator(_no_boolean), Field(ge=1)]
Names = Annotated[list[str], OneOrMore]
Sizes = Annotated[list[Count], OneOrMore, Field(min_length=1)]
Span = tuple[Number, Number]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: Any) -> Any:
        return {} if given is None else given


class Simulation(Section):
    """How paths are drawn."""

    span: Span = (0.0, 2000.0)
    """First and last rescaled time t."""
    start: Literal["stationary", "zero"] = "stationary"
    """The state at the first time."""
    scheme: Literal["auto", "euler"] = "auto"
    """`auto`: exact Gaussian transitions, quadrature for other noise. `euler`: Euler-Maruyama."""
    ratio: Count = 1000
    """Euler steps to a recorded point."""
    tolerance: Positive | None = None
    """The quadrature's relative error; by default that of `lstat.simulate`."""
    step: str | None = None
    """The recording grid's step on the axis N·t, a formula in N; by default what sampling needs."""


class Gaps(Section):
    """Observations that go missing at random."""

    fraction: Annotated[Number, Field(gt=0, lt=1)]
    """The expected share that is missing."""
    length: Count = 1
    """Observations go missing in blocks of this many."""


class Sampling(Section):
    """What the observer sees of a path."""

    scheme: Literal["O1", "O2"] = "O1"
    """`O1`: N·δ_N is constant. `O2`: it grows with N."""
    delta: str = "1/N"
    """δ_N, the rescaled time between the contrast's terms, a formula in N."""
    lag: Positive | None = None
    """The contrast's Δ on the axis N·t; by default N·δ_N under O1 and 1 under O2."""
    span: Span | None = None
    """The observed part of the path; by default all of it."""
    times: Literal["grid", "poisson"] = "grid"
    """`poisson` draws as many times uniformly, from a recording grid 16 times as fine."""
    gaps: Gaps | None = None
    """Missing observations."""
    measurement_noise: Annotated[Number, Field(ge=0)] = 0.0
    """The standard deviation of Gaussian errors added to each observation."""


class Points(Section):
    """Equally spaced rescaled times to estimate at."""

    span: Span | None = None
    """The first and the last; by default those of the observations."""
    points: Annotated[Count, Field(le=MOST_POINTS)] = 101
    """How many."""


class Estimator(Section):
    """One call of `lstat.fit`, and what to measure of it."""

    model: Choice | None = None
    """The model to fit; by default the scenario's, or `ou` for observed series."""
    method: Choice = "qml"
    """`qml`, `ls`, `whittle`, `huber`, or a contrast as `file.py:name`."""
    kernel: Choice = "epanechnikov"
    """A kernel's name, or a function as `file.py:name`."""
    bandwidth: str = "auto"
    """`auto`, or b_N as a formula in N. For observed series, a number or a duration."""
    mean: Annotated[Literal["local", "zero"], AnyCase] = "local"
    """As in `lstat.fit`."""
    fixed: dict[str, Number] = {}
    """Parameters held at a value."""
    known: Names = []
    """Parameters held at the scenario's true value, which must be constant."""
    bounds: dict[str, tuple[float | None, float | None]] = {}
    """Lower and upper limits by parameter; `null` leaves a side open."""
    history: Choice = "auto"
    """As in `lstat.fit`."""
    degree: Literal[0, 1] | None = None
    """As in `lstat.fit`."""
    search: Choice = "newton"
    """As in `lstat.fit`."""
    errors: bool = True
    """Whether the fit is told the size of the measurement errors."""
    measures: Annotated[list[Measure], OneOrMore] = []
    """What to record beside the estimates."""
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """The level of intervals and tests."""
    horizon: Count = 10
    """How many observations the `forecast` measure holds back."""
    candidates: Names = ["ou", "carma(2,0)", "carma(2,1)"]
    """The models that the `order` measure chooses from."""


class Scenario(Section):
    """A process to simulate."""

    model: Choice = "ou"
    """`ou`, `two_rate`, `carma(p,q)`, or `file.py:name`."""
    curves: dict[str, Any]
    """For each parameter a number, a formula in t, a table, or a function as `file.py:name`."""
    noise: Any = "gaussian"
    """A law's name, a mapping with `law` and its parameters, a list to sum, or `file.py:name`."""
    estimators: Names | None = None
    """The estimators to run; by default all."""
    N: Sizes | None = None
    """Replaces the study's."""
    simulation: Simulation = Simulation()
    """The keys given here replace the study's."""
    sampling: Sampling = Sampling()
    """The keys given here replace the study's."""
    at: Points = Points()
    """The keys given here replace the study's."""
    labels: dict[str, str] = {}
    """Columns by which `published` figures find this scenario."""


class Observed(Section):
    """Series in files, fitted in place of a simulation."""

    files: Annotated[Names, Field(min_length=1)]
    """Paths or patterns such as `data/*.csv`."""
    columns: Names | None = None
    """Column names, or `all` for every numeric one; by default the only one."""
    read: dict[str, Any] = {}
    """Further keywords of `lstat.read`, such as `time`, `errors`, `missing` and `log`."""


class Panel(Section):
    """A row of a figure."""

    scenario: str
    """A scenario's name."""
    estimator: str
    """An estimator's name."""
    parameter: str
    """A parameter's name."""


class Figure(Section):
    """A figure of the report."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,60}$")]
    """Its file name in `figures/`."""
    kind: Literal["curves", "qq"] = "curves"
    """True curve with realisations and their mean, or Q-Q plots."""
    title: str = ""
    """Its caption."""
    rows: Annotated[list[Panel], Field(min_length=1)]
    """What each row shows."""
    N: Sizes
    """A column each."""
    points: Annotated[list[Count], OneOrMore] = []
    """Estimation points to mark or examine, counted from 1."""


class Study(Section):
    """The top level of a study file."""

    name: str = ""
    """By default the file's name."""
    description: str = ""
    """Shown in the report."""
    results: str | None = None
    """The folder to write to; by default `results/<name>`."""
    seed: Annotated[int, Field(ge=0)] = 0
    """With the scenario's name, N and the replication, it decides every random number."""
    replications: Annotated[Count, Field(le=MOST_REPLICATIONS)] = 100
    """Paths for each scenario and N."""
    N: Sizes = [1]
    """The values of N: the dynamics run N times as fast as the curves."""
    simulation: Simulation = Simulation()
    """How paths are drawn."""
    sampling: Sampling = Sampling()
    """What the observer sees."""
    at: Points = Points()
    """Where to estimate."""
    scenarios: dict[str, Scenario] = {}
    """Processes by name."""
    observed: Annotated[list[Observed], OneOrMore] = []
    """Files to fit, in place of scenarios."""
    estimators: Annotated[dict[str, Estimator], Field(min_length=1)] = {"qml": Estimator()}
    """Estimators by name."""
    published: str | None = None
    """A CSV file of figures to set beside the study's, in `comparison.csv`."""
    figures: list[Figure] = []
    """The report's figures; by default it chooses."""
    keep_paths: bool = False
    """Keep the paths and samples once they are used."""
    ranks: Annotated[Count, Field(le=100_000)] | None = None
    """MPI ranks of a job; by default from the cost model."""
    shard_mb: Positive | None = None
    """The most megabytes of paths in one shard; by default from the profile's `disk_gb`."""
    partition: str | None = None
    """A partition of the profile to use, such as `dev_cpu`."""

    @model_validator(mode="after")
    def _has_one_kind_of_data(self) -> Self:
        if bool(self.scenarios) == bool(self.observed):
            raise ValueError("give either `scenarios` to simulate or `observed` files to fit")
        return self
