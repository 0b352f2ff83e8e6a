"""From files and folders to tables: a module for each format."""
