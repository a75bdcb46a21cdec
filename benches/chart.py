"""The bar chart in docs/performance.md."""

from rig import Figures

PANELS = {
    "Authorized calls per second": ["niju", "niju, friend with filters", "rust-plain", "ts-sdk", "fastmcp"],
    "The same with 100,000 people": ["niju, 100,000", "rust-plain, 100,000"],
    "Refreshes per second": ["niju, refresh", "oidc-provider"],
    "Adapter calls per second": ["adapter, 10 rows", "fastmcp-openapi, 10 rows"],
}
LABEL_WIDTH, BAR_WIDTH, ROW = 190, 440, 24


def draw(medians: dict[str, Figures]) -> str:
    """All panels share one scale."""
    rates = {name: medians[name]["per_s"] for names in PANELS.values() for name in names if name in medians}
    shapes, y = [], 4
    for title, names in PANELS.items():
        y += ROW
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        for name in filter(rates.__contains__, names):
            y += ROW
            width = rates[name] / max(rates.values()) * BAR_WIDTH
            colour = "#0b6b5d" if name.startswith(("niju", "adapter")) else "#9aa5ad"
            shapes.append(f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{name}</text>')
            shapes.append(f'<rect x="{LABEL_WIDTH}" y="{y - 13}" width="{width:.1f}" height="17" fill="{colour}"/>')
            shapes.append(f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="{y}">{rates[name]:,.0f}</text>')
        y += ROW // 3
    frame = f'width="{LABEL_WIDTH + BAR_WIDTH + 70}" height="{y + 8}" font-family="sans-serif" font-size="13"'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', background, *shapes, "</svg>\n"])
