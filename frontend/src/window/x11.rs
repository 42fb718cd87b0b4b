//! What minifb cannot do with its window, done over a second connection to the X server: filling the
//! screen, drawing only what changed, learning when the window is uncovered, and moving the pointer.

use anyhow::{Result, ensure};
use x11rb::NONE;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux, ConnectionExt, CreateGCAux, EventMask,
    Gcontext, ImageFormat, ImageOrder, Window,
};
use x11rb::rust_connection::RustConnection;

use crate::raster::{Rect, Size};

const DEPTH: u8 = 24;
/// What a PutImage request has besides its pixels.
const REQUEST_HEADER: usize = 28;
const LARGEST_REQUEST: usize = 1 << 18;
/// The action of a _NET_WM_STATE message, and its mark for coming from an application.
const TOGGLE: u32 = 2;
const FROM_APPLICATION: u32 = 1;

pub struct Server {
    connection: RustConnection,
    root: Window,
    window: Window,
    context: Gcontext,
    /// Where the window was before it filled a screen that has no window manager.
    earlier_place: Option<ConfigureWindowAux>,
}

impl Server {
    pub fn connect(window: &minifb::Window) -> Result<Self> {
        let (connection, _) = x11rb::connect(None)?;
        let window = window.get_window_handle().addr().try_into()?;
        let geometry = connection.get_geometry(window)?.reply()?;
        let is_usual =
            geometry.depth == DEPTH && connection.setup().image_byte_order == ImageOrder::LSB_FIRST;
        ensure!(is_usual, "the X server's pixels are in another form");
        let context = connection.generate_id()?;
        connection.create_gc(context, window, &CreateGCAux::new())?;
        connection.change_window_attributes(
            window,
            &ChangeWindowAttributesAux::new().event_mask(EventMask::EXPOSURE),
        )?;
        Ok(Self { connection, root: geometry.root, window, context, earlier_place: None })
    }

    /// Whether part of the window has been lost since the last call.
    pub fn was_exposed(&self) -> Result<bool> {
        let mut exposed = false;
        while let Some(event) = self.connection.poll_for_event()? {
            exposed |= matches!(event, Event::Expose(_));
        }
        Ok(exposed)
    }

    /// Sends these `areas` of the window's `pixels`, which are `width` to a row.
    pub fn draw(&self, pixels: &[u32], width: usize, areas: &[Rect]) -> Result<()> {
        let room = self.connection.maximum_request_bytes().min(LARGEST_REQUEST) - REQUEST_HEADER;
        let mut bytes = Vec::new();
        for area in areas.iter().filter(|area| area.width > 0) {
            let (rows_at_once, bottom) = ((room / (4 * area.width)).max(1), area.top + area.height);
            for top in (area.top..bottom).step_by(rows_at_once) {
                let rows = top..bottom.min(top + rows_at_once);
                bytes.clear();
                for row in rows.clone() {
                    bytes.extend(
                        pixels[row * width + area.left..][..area.width]
                            .iter()
                            .map(|pixel| pixel.to_le_bytes()),
                    );
                }
                let (size, place) = ((area.width as u16, rows.len() as u16), (area.left as i16, top as i16));
                let Self { connection, window, context, .. } = self;
                let data = bytes.as_flattened();
                connection.put_image(
                    ImageFormat::Z_PIXMAP,
                    *window,
                    *context,
                    size.0,
                    size.1,
                    place.0,
                    place.1,
                    0,
                    DEPTH,
                    data,
                )?;
            }
        }
        Ok(self.connection.flush()?)
    }

    /// Puts the pointer in the middle of a window of this size, and says how far from there it was.
    pub fn centre_pointer(&self, (width, height): Size) -> Result<[i16; 2]> {
        let pointer = self.connection.query_pointer(self.window)?.reply()?;
        let from_middle = |place: i16, size: usize| place.saturating_sub((size / 2) as i16).max(-i16::MAX);
        let [x, y] = [from_middle(pointer.win_x, width), from_middle(pointer.win_y, height)];
        if [x, y] != [0, 0] {
            // By a distance, so that any motion since the query is kept.
            self.connection.warp_pointer(NONE, NONE, 0, 0, 0, 0, -x, -y)?.check()?;
        }
        Ok([x, y])
    }

    pub fn toggle_full_screen(&mut self) -> Result<()> {
        let Self { connection, root, window, .. } = self;
        let manages = EventMask::SUBSTRUCTURE_REDIRECT;
        if connection.get_window_attributes(*root)?.reply()?.all_event_masks.contains(manages) {
            let atom = |name: &str| anyhow::Ok(connection.intern_atom(false, name.as_bytes())?.reply()?.atom);
            let data = [TOGGLE, atom("_NET_WM_STATE_FULLSCREEN")?, 0, FROM_APPLICATION, 0];
            let message = ClientMessageEvent::new(32, *window, atom("_NET_WM_STATE")?, data);
            connection.send_event(false, *root, manages | EventMask::SUBSTRUCTURE_NOTIFY, message)?;
        } else {
            let place = |window| {
                let it = connection.get_geometry(window)?.reply()?;
                let corner = ConfigureWindowAux::new().x(i32::from(it.x)).y(i32::from(it.y));
                anyhow::Ok(corner.width(u32::from(it.width)).height(u32::from(it.height)))
            };
            let next = match self.earlier_place.take() {
                Some(earlier) => earlier,
                None => {
                    self.earlier_place = Some(place(*window)?);
                    place(*root)?
                }
            };
            connection.configure_window(*window, &next)?;
        }
        Ok(connection.flush()?)
    }
}
