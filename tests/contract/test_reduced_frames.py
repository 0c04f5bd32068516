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
        small = shrink(image, 4)
        cells, mask = full.apply_reduced(small, image.copy, True)
        assert np.array_equal(mask, plain.apply(image))
        alone, _ = reduced.apply_reduced(small, lambda i=image: converted.append(i) or i, False)
        assert np.array_equal(alone, cells)
    assert 16 * np.count_nonzero(cells) == pytest.approx(np.sum(mask == 255), rel=0.25)
    assert cells.any()
    assert len(converted) == 1
