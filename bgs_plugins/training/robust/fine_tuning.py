"""A few rounds of training, from a finished network."""

from collections.abc import Callable, Iterator, Sequence

from .batches import Batches
from .export import load_weights, to_litert
from .network import build_network
from .optimiser import prepare_training
from .rollouts import Example


def fine_tuned(
    start: bytes,
    seed: int,
    steps: int,
    rates: Sequence[float],
    share: float,
    examples: Callable[[], list[Example]],
) -> Iterator[bytes]:
    """The network after each round of `steps`, at its one of the `rates`, on new `examples`.

    It lies the `share` of the way from the first weights to the trained ones, and so forgets less.
    """
    load_weights(network := build_network(), start)
    prepare_training(network, rates[0])
    first, blend = network.get_weights(), build_network()
    for number, network.optimizer.learning_rate in enumerate(rates):
        batches = Batches(examples(), seed, range(number * steps, (number + 1) * steps))
        network.fit(batches, shuffle=False, verbose=0)
        pairs = zip(first, network.get_weights(), strict=True)
        blend.set_weights([old + share * (new - old) for old, new in pairs])
        yield to_litert(blend)
