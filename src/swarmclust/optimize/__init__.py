"""`minimize` and its optimizers. Nothing here knows about clustering."""

from swarmclust.optimize.adapter import Adapter
from swarmclust.optimize.driver import OPTIMIZERS, Result, minimize
from swarmclust.optimize.evolution import ABC, CMAES, DE, GA, LSHADE, RandomSearch
from swarmclust.optimize.interface import Optimizer, Search, Task
from swarmclust.optimize.swarms import CLPSO, CPSO, MCUPSO, MPSO, OVCPSO, PSO, SPSO2011

__all__ = [
    "ABC",
    "CLPSO",
    "CMAES",
    "CPSO",
    "DE",
    "GA",
    "LSHADE",
    "MCUPSO",
    "MPSO",
    "OPTIMIZERS",
    "OVCPSO",
    "PSO",
    "SPSO2011",
    "Adapter",
    "Optimizer",
    "RandomSearch",
    "Result",
    "Search",
    "Task",
    "minimize",
]
