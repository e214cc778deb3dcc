-- Other names for a project. A project's id never changes: its search terms are hashed with it.
CREATE TABLE project_aliases (
    alias   text PRIMARY KEY,
    project text NOT NULL,  -- never an alias itself
    kind    text NOT NULL CHECK (kind IN ('name', 'clone', 'merged', 'folder'))
);

-- Where each project has been used, and when last. The folder is '' if the caller named none.
CREATE TABLE checkouts (
    project text NOT NULL,
    folder  text NOT NULL,
    used_at timestamptz NOT NULL,
    PRIMARY KEY (project, folder)
);
