from selearn.report.figures.run_charts import *  # noqa: F403  # MOVED
