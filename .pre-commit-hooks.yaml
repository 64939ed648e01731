- id: mjgd-validate
  name: Validate MJGD packets
  description: Checks every packet under the folders in `args`, which is the whole repository by default.
  entry: mjgd validate
  args: [.]
  language: python
  # A packet is several files, so it is checked whole, also when a commit only deletes one.
  pass_filenames: false
  always_run: true
