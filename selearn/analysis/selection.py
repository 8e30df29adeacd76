from selearn.analysis.claim_quantities import *  # noqa: F403  # MOVED
