"""Fixtures for tests of the Python package."""

import signal

import pytest


@pytest.fixture(autouse=True, scope="session")
def enable_keyboard_interrupt():
    """A shell starts background jobs with SIGINT ignored, and Python would leave it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
