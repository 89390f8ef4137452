from disqsite.cli import main

main()
