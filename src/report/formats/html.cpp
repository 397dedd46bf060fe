#include "report/html.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "report/format.hpp"
#include "report_data.hpp"

namespace gpupool::report {
namespace {

const char* tone_class(Tone tone) {
  constexpr std::array classes{"",      "",    "muted",      "good", "caution",
                               "alarm", "mig", "time-slice", ""};  // the enum's order
  return classes.at(static_cast<std::size_t>(tone));
}

Markup span_html(const Span& span) {
  Markup text{join(split(html_text(span.text), '\n'), "<br>")};
  if (span.tone == Tone::plain) return text;
  if (span.tone == Tone::strong) return html("<b>{}</b>", text);
  if (span.tone == Tone::code) return html("<code>{}</code>", text);
  return html(R"(<span class="{}">{}</span>)", tone_class(span.tone), text);
}

Markup words_html(const Words& words) {
  Markup all;
  for (const Span& span : words) all += span_html(span);
  return all;
}

Markup badge_html(const Span& badge) {
  return html(R"(<span class="badge {}">{}</span>)", tone_class(badge.tone), badge.text);
}

Markup field_html(const Field& field) {
  return field.commands.empty() ? html("{}", field.text)
                                : html("{}<pre>{}</pre>", field.text, join(field.commands, "\n"));
}

struct HtmlWriter {
  int level = 2;  // of the next heading

  [[nodiscard]] Markup write(const std::vector<Part>& parts) const {
    Markup all;
    for (const Part& part : parts) all += std::visit(*this, part);
    return all;
  }

  template <class Special>
  Markup operator()(const Special& part) const {
    return std::visit(*this, simplified(part));
  }

  Markup operator()(const Paragraph& paragraph) const {
    if (paragraph.role == Paragraph::Role::body) return html("<p>{}</p>", words_html(paragraph.words));
    return html(R"(<p class="{}">{}</p>)", paragraph.role == Paragraph::Role::lead ? "lead" : "notice",
                words_html(paragraph.words));
  }

  Markup operator()(const List& list) const {
    Markup items;
    for (const std::string& item : list.items) items += html("<li>{}</li>\n", item);
    return list.is_notice ? html(R"(<ul class="notice">{}</ul>)", items) : html("<ul>{}</ul>", items);
  }

  Markup operator()(const Fields& fields) const {
    Markup items;
    for (const Field& field : fields.items) {
      if (!field.label.text.empty()) items += html("<dt>{}</dt>", span_html(field.label));
      items += html("<dd>{}</dd>\n", field_html(field));
    }
    return html("<dl>{}</dl>", items);
  }

  Markup operator()(const Steps& steps) const {
    Markup items;
    for (const Field& step : steps.items) items += html("<li>{}</li>\n", field_html(step));
    return html("<ol>{}</ol>", items);
  }

  Markup operator()(const Drawing& drawing) const {
    Markup lines;
    for (const Words& line : drawing.lines) lines += html("{}\n", words_html(line));
    return html("<pre>{}</pre>", lines);
  }

  Markup operator()(const Table& table) const {
    const auto alignment = [&](std::size_t i) { return Markup{table.columns[i].numeric ? R"( class="number")" : ""}; };
    Markup titles;
    for (std::size_t i = 0; i < table.columns.size(); ++i)
      titles += html("<th{}>{}</th>", alignment(i), table.columns[i].title);
    Markup rows;
    for (const auto& row : table.rows) {
      Markup cells;
      for (std::size_t i = 0; i < row.size(); ++i) cells += html("<td{}>{}</td>", alignment(i), span_html(row[i]));
      rows += html("<tr>{}</tr>\n", cells);
    }
    return html(R"(<table class="plain"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>)", titles, rows);
  }

  Markup operator()(const Tiles& tiles) const {
    Markup items;
    for (const Tiles::Tile& tile : tiles.items) {
      items += html(R"(<div class="tile"><strong>{}</strong><span>{}</span><small>{}</small></div>)", tile.figure,
                    tile.title, tile.remark);
    }
    return html(R"(<div class="tiles">{}</div>)", items);
  }

  Markup operator()(const Figure& figure) const { return {figure.html}; }

  Markup operator()(const Gallery& gallery) const {
    Markup titles;
    for (const std::string& title : gallery.titles) titles += html("<th>{}</th>", title);
    Markup rows;
    for (const Gallery::Row& row : gallery.rows) {
      Markup details;
      for (const std::string& detail : row.details) details += html("<small>{}</small>", detail);
      Markup remarks;
      for (const Span& remark : row.remarks) remarks += html("<small>{}</small>", span_html(remark));
      rows += html(R"(<tr><th scope="row">{}{}</th><td>{}</td><td>{}</td><td>{}{}</td></tr>)"
                   "\n",
                   row.name, details, Markup{row.figure.html}, badge_html(row.badge), row.text, remarks);
    }
    return html(
        R"(<div class="panel"><table class="workloads"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
        titles, rows);
  }

  Markup operator()(const Link& link) const {
    return html(R"(<p class="jump"><a href="#{}">{}</a></p>)", link.anchor, link.text);
  }

  // A section of a section is a panel.
  Markup operator()(const Section& section) const {
    const HtmlWriter inner{std::min(level + 1, 4)};
    Markup body;
    for (const Part& part : section.parts) {
      const Markup shown = std::visit(inner, part);
      body += section.side_by_side ? html("<div>{}</div>", shown) : shown;
    }
    if (section.side_by_side) body = html(R"(<div class="pair">{}</div>)", body);
    if (section.title.empty()) return body;
    Markup title;
    for (const Span& span : section.title) title += html("{}", span.text);
    if (!section.badge.text.empty()) title += html(" {}", badge_html(section.badge));
    if (!section.aside.empty()) title += html(R"(<span class="sum">{}</span>)", section.aside);
    const Markup id = section.anchor.empty() ? Markup{} : html(R"( id="{}")", section.anchor);
    if (level != 3) return html("<h{0}{1}>{2}</h{0}>{3}", level, id, title, body);
    return html("<section class=\"panel\"{}><h3>{}</h3>{}</section>\n", id, title, body);
  }
};

// One file with no script and nothing to fetch.
std::string write_html(const Page& page, const Screen& /*screen*/) {
  return html(
             "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<title>{}</title>\n<style>\n{}</style></head>\n<body><main>\n{}{}</main></body></html>\n",
             page.title.empty() ? "gpupool" : page.title, Markup{std::string(embedded::page_css())},
             page.title.empty() ? Markup{} : html("<h1>{}</h1>", page.title), parts_html(page))
      .source;
}

}  // namespace

Markup parts_html(const Page& page) { return HtmlWriter{}.write(page.parts); }

Format html_format() { return {.name = "html", .medium = Medium::browser, .write = write_html}; }

}  // namespace gpupool::report
