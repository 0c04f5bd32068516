import math

import pytest

from bgs_plugins import InputError, register
from bgs_plugins.spec import Spec, parse_spec, parse_sweep


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("sda", {}),
        (" sda : ", {}),
        ("sda:C=3, tau = 0.5,", {"C": 3, "tau": 0.5}),
        ("sda:a=true,b=False,c=none,d=inf", {"a": True, "b": False, "c": None, "d": math.inf}),
        ("sda:valueRange=(0, 4095),preset=paper", {"valueRange": (0, 4095), "preset": "paper"}),
        (r"sda:weights=C:\my nets\é=1.npz", {"weights": r"C:\my nets\é=1.npz"}),
        ("sda:weights='a,b.npz',rate=1e-3,C=08", {"weights": "a,b.npz", "rate": 0.001, "C": 8}),
        ("sda:C=3,C=3", {"C": 3}),
    ],
)
def test_values_get_their_types(text, parameters):
    assert parse_spec(text) == Spec("sda", parameters)


def test_repeated_keys_give_every_combination_in_the_order_typed():
    names = [str(spec) for spec in parse_sweep("sda:M=4,C=5,C=3,M=1")]
    assert names == ["sda:M=4,C=5", "sda:M=4,C=3", "sda:M=1,C=5", "sda:M=1,C=3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name:key=value"),
        ("sda,mog2", "name:key=value"),
        ("sda,C=3", "name:key=value"),
        ("sda C=3", "name:key=value"),
        ("ours=", "name:key=value"),
        ("sda:C", "not key=value"),
        ("sda:C=", "not key=value"),
        ("sda:C=3,5", "repeat it"),
        ("sda:C=3,C=5", "one value"),
    ],
)
def test_mistakes_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_spec(text)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("sda:C=3", ["sda:C=3"]),
        ("Ours (é) = sda:C=3", ["Ours (é)"]),
        ("ours=sda:C=3,M=1,M=4", ["ours:M=1", "ours:M=4"]),
    ],
)
def test_a_label_names_a_method_with_only_the_keys_that_are_swept(text, labels):
    specs = parse_sweep(text)
    assert [spec.label for spec in specs] == labels
    assert {(spec.name, spec.parameters["C"]) for spec in specs} == {("sda", 3)}


def test_a_sweep_past_the_limit_is_refused_before_it_is_built():
    settings = ",".join(f"k{key}={value}" for key in range(30) for value in range(10))
    with pytest.raises(InputError, match="limit is 1000"):
        parse_sweep(f"sda:{settings}")


def test_create_passes_parameters_and_names_unknown_ones(monkeypatch):
    monkeypatch.setattr("bgs_plugins.registry._registered", {})
    register("plain", lambda level=1: level)
    assert parse_spec("plain:level=7").create() == 7
    with pytest.raises(InputError, match=r"plain:depth=2.*depth"):
        parse_spec("plain:depth=2").create()


def test_a_class_in_place_of_a_name_is_told_to_register():
    with pytest.raises(InputError, match="register it first"):
        parse_sweep(dict)
