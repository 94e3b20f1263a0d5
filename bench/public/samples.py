"""`samples.py FILE...` writes a small real document or image of the type that each name's extension says."""

import io
import sys
from pathlib import Path

import docx
import openpyxl
import pptx
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

TITLE = "Harbour report"
TEXT = "Cargo rose by 12% in the third quarter."
ROWS = [["Port", "Tonnes"], ["Bergen", 1200], ["Gdansk", 3400]]


def write_image(path):
    image = Image.new("RGB", (240, 120), "white")
    ImageDraw.Draw(image).line([(20, 90), (80, 30), (140, 80), (220, 20)], fill="black", width=5)
    image.save(path, "PNG")


def chart():
    data = io.BytesIO()
    write_image(data)
    data.seek(0)
    return data


def write_pdf(path):
    canvas = Canvas(path)
    for line in TITLE, TEXT:
        canvas.drawString(72, 760, line)
        canvas.drawImage(ImageReader(chart()), 72, 600)
        canvas.showPage()
    canvas.save()


def write_docx(path):
    document = docx.Document()
    document.add_heading(TITLE)
    document.add_paragraph(TEXT)
    document.add_picture(chart())
    document.save(path)


def write_pptx(path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = TITLE
    slide.placeholders[1].text = TEXT
    slide.shapes.add_picture(chart(), 900_000, 3_000_000)
    deck.save(path)


def write_xlsx(path):
    book = openpyxl.Workbook()
    for row in [*ROWS, ["Total", "=SUM(B2:B3)"]]:
        book.active.append(row)
    book.save(path)


WRITERS = {".png": write_image, ".pdf": write_pdf, ".docx": write_docx, ".pptx": write_pptx, ".xlsx": write_xlsx}
for name in sys.argv[1:]:
    WRITERS[Path(name).suffix](name)
