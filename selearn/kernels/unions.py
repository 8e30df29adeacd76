"""A Markov chain over explanations of the form "a row is in the class if it meets one of these few rules".

Each label is wrong with one unknown probability, so the log likelihood is `worth` times (rows of the class
covered - other rows covered). The number of rules has a geometric prior, and their lengths share a
Dirichlet prior, so the chain learns the noise and the shape of the rules as it goes.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, popcount
from selearn.kernels.chance import random_below, random_share
from selearn.kernels.compiler import kernel, step

NO_CONDITION = -1  # pads a rule; as a position among the masks it is the last, which holds every row
BLOCK = 24  # conditions that one Gibbs step chooses among
REDRAWS = 4  # Gibbs steps for each rule in a sweep
JUMPS = 40  # proposed births and deaths in a sweep
N_RULES, N_SWEEPS = range(2)  # the entries of `Chain.progress`
_WARM_SWEEPS = 40  # over which the least noise falls, so that early rules can still move


class Evidence(NamedTuple):
    masks: np.ndarray  # in random order, and a last one of all rows
    column: np.ndarray  # of each condition
    inside: np.ndarray  # the training rows of the class
    outside: np.ndarray  # the other training rows
    length_prior: np.ndarray  # pseudo-counts, by length


class Chain(NamedTuple):
    rules: np.ndarray  # int32 (most rules, slots), NO_CONDITION in an empty slot
    covers: np.ndarray
    progress: np.ndarray
    random: np.ndarray
    lengths: np.ndarray  # scratch: the chance of each length
    open_rows: np.ndarray  # scratch, (4, words): inside and outside left by the other rules; then those met
    chances: np.ndarray  # scratch, BLOCK + 1


@kernel
def sample_unions(evidence: Evidence, chain: Chain, n_sweeps: int, samples: np.ndarray) -> None:
    """Copy the rules into each samples[i], which starts empty, after `n_sweeps` more sweeps."""
    for sample in range(len(samples)):
        for _ in range(n_sweeps):
            worth = _learn_noise_and_lengths(evidence, chain)
            for rule in range(chain.progress[N_RULES]):
                _leave_out(evidence, chain, rule)
                for _ in range(REDRAWS):
                    _redraw(evidence, chain, rule, worth)
                _balance(evidence, chain, rule)
            _jump(evidence, chain, worth)
            chain.progress[N_SWEEPS] += 1
        for rule in range(chain.progress[N_RULES]):
            for slot in range(chain.rules.shape[1]):
                samples[sample, rule, slot] = chain.rules[rule, slot]


@step
def _learn_noise_and_lengths(evidence: Evidence, chain: Chain) -> float:
    n_rules, lengths = chain.progress[N_RULES], chain.lengths
    total = float(n_rules)
    for length in range(len(lengths)):
        lengths[length] = evidence.length_prior[length]
        total += lengths[length]
    for rule in range(n_rules):
        lengths[_length(chain.rules[rule])] += 1
    for length in range(len(lengths)):
        lengths[length] /= total
    _leave_out(evidence, chain, -1)
    wrong = n_rows = 0
    for w in range(len(evidence.inside)):
        wrong += popcount(chain.open_rows[0, w] | (evidence.outside[w] ^ chain.open_rows[1, w]))
        n_rows += popcount(evidence.inside[w] | evidence.outside[w])
    least = 0.004 + 0.25 * max(0.0, 1 - chain.progress[N_SWEEPS] / _WARM_SWEEPS) ** 2
    noise = min(max((wrong + 1) / (n_rows + 4), least), 0.42)
    return math.log((1 - noise) / noise)


@step
def _length(rule: np.ndarray) -> int:
    length = 0
    for slot in range(len(rule)):
        length += rule[slot] != NO_CONDITION
    return length


@step
def _tests_column(evidence: Evidence, rule: np.ndarray, condition: int) -> bool:
    found = False
    for slot in range(len(rule)):
        found |= evidence.column[rule[slot]] == evidence.column[condition]
    return found


@step
def _leave_out(evidence: Evidence, chain: Chain, rule: int) -> None:
    """Find the rows that no rule but this one covers."""
    for w in range(len(evidence.inside)):
        covered = ZERO
        for other in range(chain.progress[N_RULES]):
            covered |= chain.covers[other, w] if other != rule else ZERO
        chain.open_rows[0, w], chain.open_rows[1, w] = (
            evidence.inside[w] & ~covered,
            evidence.outside[w] & ~covered,
        )


@step
def _balance(evidence: Evidence, chain: Chain, rule: int) -> int:
    """Bring the rule's cover up to date, and count the open rows in it: inside less outside."""
    balance, rows, conditions = 0, chain.open_rows, chain.rules[rule]
    for w in range(len(evidence.inside)):
        cover = ~ZERO
        for slot in range(len(conditions)):
            cover &= evidence.masks[conditions[slot], w]
        chain.covers[rule, w], rows[2, w], rows[3, w] = cover, cover & rows[0, w], cover & rows[1, w]
        balance += popcount(rows[2, w]) - popcount(rows[3, w])
    return balance


@step
def _redraw(evidence: Evidence, chain: Chain, rule: int, worth: float) -> None:
    """Draw one slot anew given all else: empty, or one of a block of conditions that holds the old one."""
    conditions, rows, chances = chain.rules[rule], chain.open_rows, chain.chances
    n_conditions, slot = len(evidence.masks) - 1, random_below(chain.random, len(conditions))
    old, conditions[slot] = conditions[slot], NO_CONDITION
    first = (old if old != NO_CONDITION else random_below(chain.random, n_conditions)) // BLOCK * BLOCK
    size, length = min(BLOCK, n_conditions - first), _length(conditions)
    if_empty, best, n_free = worth * _balance(evidence, chain, rule), -np.inf, 0
    for i in range(size):
        chances[i] = -np.inf
        if not _tests_column(evidence, conditions, first + i):
            mask, balance = evidence.masks[first + i], 0
            for w in range(len(mask)):
                balance += popcount(rows[2, w] & mask[w]) - popcount(rows[3, w] & mask[w])
            chances[i], n_free = worth * balance, n_free + 1
            best = max(best, chances[i])
    # A rule of each length can lie in the slots in so many ways, and the block stands for all conditions.
    ways = (len(conditions) - length) / (length + 1) * max(n_free, 1)
    chances[size] = if_empty + math.log(chain.lengths[length] / chain.lengths[length + 1] * ways)
    best, total = max(best, chances[size]), 0.0
    for i in range(size + 1):
        if chances[i] > best - 10:
            total += math.exp(chances[i] - best)
        chances[i] = total
    drawn, i = random_share(chain.random) * total, 0
    while i < size and chances[i] <= drawn:
        i += 1
    conditions[slot] = first + i if i < size else NO_CONDITION


@step
def _jump(evidence: Evidence, chain: Chain, worth: float) -> None:
    """Metropolis steps that add a rule drawn from the prior, or remove one."""
    left_out = -2
    for _ in range(JUMPS):
        n_rules = chain.progress[N_RULES]
        is_birth = random_share(chain.random) < 0.5
        if n_rules == (len(chain.rules) if is_birth else 0):
            continue
        rule = n_rules if is_birth else random_below(chain.random, n_rules)
        if is_birth:
            _draw_rule(evidence, chain, chain.rules[rule])
        if rule != left_out:
            _leave_out(evidence, chain, rule)
            left_out = rule
        for_rule = worth * _balance(evidence, chain, rule) - 0.1
        if math.log(random_share(chain.random)) < (for_rule if is_birth else -for_rule):
            chain.progress[N_RULES] += 1 if is_birth else -1
            last, left_out = chain.progress[N_RULES] - is_birth, -2
            for slot in range(chain.rules.shape[1]):
                chain.rules[rule, slot] = chain.rules[last, slot]
            for w in range(chain.covers.shape[1]):
                chain.covers[rule, w] = chain.covers[last, w]


@step
def _draw_rule(evidence: Evidence, chain: Chain, rule: np.ndarray) -> None:
    """There are no more slots than columns, so a free column is always left."""
    for slot in range(len(rule)):
        rule[slot] = NO_CONDITION
    left, slot = random_share(chain.random), 0
    while slot < len(rule) and left >= 0:
        condition = random_below(chain.random, len(evidence.masks) - 1)
        if not _tests_column(evidence, rule, condition):
            rule[slot], slot = condition, slot + 1
            left -= chain.lengths[slot]
