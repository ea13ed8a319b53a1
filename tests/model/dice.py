"""Weighted draws."""

import random
from collections.abc import Callable, Iterable


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, items: Iterable):
        """None if there is nothing to pick. It takes one roll in any case, so that a replay stays in step."""
        items, roll = list(items), self.random()
        return items[int(roll * len(items))] if items else None


class Table:
    """Functions to draw from."""

    def __init__(self) -> None:
        self.weights: dict[Callable, float] = {}

    def add(self, weight: float) -> Callable:
        def register(function):
            self.weights[function] = weight
            return function

        return register

    def draw(self, dice: Dice) -> Callable:
        return dice.choices(list(self.weights), list(self.weights.values()))[0]
