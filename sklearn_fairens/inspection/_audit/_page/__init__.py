"""An audit as one page. The modules make its text, and the template lays that out."""

from ._page import render
