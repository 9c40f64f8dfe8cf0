"""From a folder or zip of submissions to marks, feedback and a gradebook. Start reading at `batch`."""
