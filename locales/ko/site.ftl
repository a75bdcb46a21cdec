site-name = 니쥬
