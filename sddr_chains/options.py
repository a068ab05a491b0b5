"""The keywords that Python calls, the command line and TOML files have in common."""

LOAD_OPTIONS = (
    *("names", "priors", "cuts", "burn_in", "weights"),
    *("log_posterior", "log_likelihood", "temperature", "group"),
)
PRIOR_OPTIONS = ("new_priors", "base_priors", "base", "prior_samples")
RATIO_OPTIONS = ("method", "rng", "prior_odds", *PRIOR_OPTIONS)
TESTS = ("at", "region")
TEST_OPTIONS = ("below", "against")
FORMATS = {".txt": "text", ".tex": "latex", ".md": "markdown", ".csv": "csv", ".json": "json"}
