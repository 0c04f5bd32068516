import numpy as np
import pytest
from footage import pictures

import bgs_plugins
from bgs_plugins.kernels.scaling import shrink


@pytest.mark.parametrize("shadows", [False, True])
def test_a_frame_that_the_caller_shrank_gives_the_same_masks(shadows):
    plain, full, reduced = (
        bgs_plugins.create("robust", downscale=4, detectShadows=shadows) for _ in range(3)
    )
    converted = []
    for image in pictures(14, (10, 13)):
        sizes = shrink(half := shrink(image, 2), 2), half
        cells, spots, mask = full.apply_reduced(*sizes, image.copy, True)
        assert np.array_equal(mask, plain.apply(image))
        alone = reduced.apply_reduced(*sizes, lambda i=image: converted.append(i) or i, False)
        assert np.array_equal(alone[0], cells)
        assert np.array_equal(alone[1], spots)
    assert 16 * np.count_nonzero(cells) == pytest.approx(np.sum(mask == 255), rel=0.25)
    assert cells.any()
    assert len(converted) == 1
