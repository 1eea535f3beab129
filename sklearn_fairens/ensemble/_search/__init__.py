"""Searches for a vote's members and weights, from tables of the members' outputs."""

from ._evaluator import Evaluator, thread_mapper
from ._exchange import Vote, default_rounds, exchange_search
from ._greedy import Partitions, epaf_distributed, prune_part
from ._pairwise import check_pairwise, pair_losses, tandem_weights, vote_loss
from ._published import published_search
from ._weights import best_weights, weight_front
