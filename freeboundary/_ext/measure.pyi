from freeboundary._ext.filter import Filter
from freeboundary._ext.tree import Tree

class TreeFilter(Filter):
    def __init__(self, lower: Tree | None, upper: Tree | None, log_total: float, weighted: bool) -> None: ...
