"""Why an estimate can or cannot be trusted. The codes are stored in results: only append."""

STATUS = (
    "ok",
    "at a bound",
    "not converged",
    "too few points",
    "no mean reversion",
    "constant window",
    "not identified",
    "edge effects",
    "outlier",
    "no data nearby",
)
(
    OK,
    AT_A_BOUND,
    NOT_CONVERGED,
    TOO_FEW_POINTS,
    NO_MEAN_REVERSION,
    CONSTANT_WINDOW,
    NOT_IDENTIFIED,
    EDGE_EFFECTS,
    OUTLIER,
    NO_DATA_NEARBY,
) = range(len(STATUS))
