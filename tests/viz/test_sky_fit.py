from dataclasses import replace

import numpy as np
import pytest

from course_lib.problems import sky_fit
from course_lib.viz.cyclades.sky_fit import image_model_residual, recovery


@pytest.mark.parametrize(("centre", "side", "shown"), [(None, 9, 60), ((0, 59), 20, 20), ((30, 30), 500, 60)])
def test_the_panels_add_up_on_one_scale(centre, side, shown):
    sky, _ = sky_fit.synthetic(10, 60)
    picture = image_model_residual(sky, sky_fit.problem(sky).start, centre, side)
    image, model, residual = (ax.images[0] for ax in picture.axes[:3])
    assert image.get_clim() == model.get_clim() == residual.get_clim()
    np.testing.assert_allclose(image.get_array() + np.median(sky.image), sky.image[:shown, -shown:])
    np.testing.assert_allclose(image.get_array() - model.get_array(), residual.get_array())
    assert picture.png()


def test_recovery_states_the_errors():
    _, truth = sky_fit.synthetic(10, 60)
    off = replace(truth, brightness=1.2 * truth.brightness, row=truth.row + 0.5)
    picture = recovery(truth, {"right": truth, "off": off})
    assert "right 0.0%, off 20.0%" in picture.alt and "off 0.50 px" in picture.alt
    assert picture.png()


def test_bad_input_is_explained():
    sky, truth = sky_fit.synthetic(10, 60)
    with pytest.raises(ValueError, match="inside the 60 x 60 image"):
        image_model_residual(sky, sky_fit.problem(sky).start, (70, 0))
    with pytest.raises(ValueError, match="the 10 sources"):
        recovery(truth, sky_fit.synthetic(3, 60)[1])
