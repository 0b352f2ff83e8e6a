"""From a file to `FileRows`: a module for each format, and one for the files of a folder.

The first part of every error and note is a whole statement of the fact. Advice on options follows
in further parts, so that a command which lacks those options can leave it out.
"""
