"""Tests of the HTML page in headless Chromium."""
