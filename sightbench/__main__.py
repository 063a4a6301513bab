from sightbench.cli import main

main()
