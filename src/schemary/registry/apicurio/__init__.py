"""Subjects as Apicurio sees them: in groups, with labels, comments, branches, drafts and two more kinds of rule."""
