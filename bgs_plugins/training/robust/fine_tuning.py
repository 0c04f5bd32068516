"""A few rounds of training, from a finished network."""

from collections.abc import Callable, Iterator, Sequence

from .batches import Batches
from .export import load_weights, to_litert
from .network import build_network
from .optimiser import prepare_training
from .rollouts import Example

# The result lies this far from the first weights to the trained ones, and so forgets less.
_SHARE = 0.8


def fine_tuned(
    start: bytes,
    seed: int,
    steps: int,
    rates: Sequence[float],
    examples: Callable[[], list[Example]],
) -> Iterator[bytes]:
    """The network after each round of `steps`, at its one of the `rates`, on new `examples`."""
    load_weights(network := build_network(), start)
    prepare_training(network, rates[0])
    first, blend = network.get_weights(), build_network()
    for number, network.optimizer.learning_rate in enumerate(rates):
        batches = Batches(examples(), seed, range(number * steps, (number + 1) * steps))
        network.fit(batches, shuffle=False, verbose=0)
        pairs = zip(first, network.get_weights(), strict=True)
        blend.set_weights([old + _SHARE * (new - old) for old, new in pairs])
        yield to_litert(blend)
