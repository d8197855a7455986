"""Which rows train and which score. To add a kind of split, write a `Splitter` and list it here."""

# By the key of the config's `cv` section that asks for each. Without any, the folds are stratified.
SPLITTERS = {"time": "knndt.resampling.by_time:TimeSplitter", "site": "knndt.resampling.by_site:SiteSplitter"}
