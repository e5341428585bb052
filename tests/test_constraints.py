from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

PINS = Path(__file__).parent.parent / "constraints.txt"


@pytest.mark.parametrize("python", ["3.11.0", "3.11.2", "3.12.0", "3.13.0", "3.14.1"])
def test_no_pin_shuts_out_a_supported_python(python):
    installed = {canonicalize_name(package.name): package for package in distributions()}
    checked, refusing = 0, []
    for pin in map(Requirement, PINS.read_text().splitlines()):
        package = installed.get(canonicalize_name(pin.name))
        applies = pin.marker is None or pin.marker.evaluate({"python_full_version": python})
        if applies and package and package.version in pin.specifier:
            checked += 1
            if python not in SpecifierSet(package.metadata.get("Requires-Python", "")):
                refusing.append(str(pin))
    assert checked
    assert not refusing, "give these a python_full_version marker"
