site-name = Niju
