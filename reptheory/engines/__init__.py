"""Engines that average a problem's costs over its ensemble. `dispatch.create_engine` selects one."""
