from selearn.report.figures.metric_charts import *  # noqa: F403  # MOVED
