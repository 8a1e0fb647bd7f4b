//! Draws what the world has loaded: chunks as cubes, and impostors as the meshes they are.

use regionstore::voxel::{Block, Blocks, Impostor, World};

use crate::canvas::{Canvas, Colour, Point};

const SUN: Point = [-0.45, 0.7, 0.55];

/// A view along x from behind and above `viewer`, so that the edge of the detailed band shows.
pub fn draw(world: &World, viewer: [f64; 3]) -> Canvas {
    let settings = world.settings();
    let [x, _, z] = settings.chunk_blocks;
    let footprint = [x, z].map(|blocks| blocks as f32 * settings.block_size);
    let [near, far] = [settings.view_radius, settings.impostor_radius]
        .map(|radius| (radius + 1) as f32 * footprint[0]);
    let eye = [viewer[0] - 0.95 * f64::from(near), viewer[1] + 0.1 * f64::from(near), viewer[2]];
    let colours: Vec<Colour> = world.palette().names().iter().map(|name| colour(name)).collect();
    let mut canvas = Canvas::new(far + near);

    for position in world.loaded() {
        // Subtracting in f64 keeps the picture sharp however far out the viewer is.
        let origin = world.chunk_origin(position);
        let origin = [0, 1, 2].map(|axis| (origin[axis] - eye[axis]) as f32);
        if let Some(blocks) = world.chunk(position) {
            draw_blocks(&mut canvas, blocks, origin, settings.block_size, &colours);
        } else if let Some(impostor) = world.impostor(position) {
            draw_impostor(&mut canvas, impostor, origin, footprint, &colours);
        }
    }
    canvas
}

fn draw_blocks(canvas: &mut Canvas, blocks: &Blocks, origin: Point, size: f32, colours: &[Colour]) {
    let [size_x, _, size_z] = blocks.size();
    for (x, z) in (0..size_x).flat_map(|x| (0..size_z).map(move |z| (x, z))) {
        for (block, y) in blocks.column(x, z).iter().zip(0..).filter(|(block, _)| !block.is_air()) {
            // The eye is behind and above, so the bottom and the far side never show.
            for (axis, side) in [(0, -1), (1, 1), (2, -1), (2, 1)] {
                let mut beside = [x, y, z];
                beside[axis] = beside[axis].wrapping_add_signed(side);
                if !blocks.get(beside).is_none_or(Block::is_air) {
                    continue;
                }
                let corner = |along: f32, across: f32| {
                    let mut at = [x, y, z].map(|at| at as f32);
                    at[axis] += side.max(0) as f32;
                    at[(axis + 1) % 3] += along;
                    at[(axis + 2) % 3] += across;
                    [0, 1, 2].map(|axis| origin[axis] + at[axis] * size)
                };
                let normal = [0, 1, 2].map(|other| if other == axis { side as f32 } else { 0.0 });
                // A shade of its own makes each block stand out.
                let shade = 0.92 + (x * 7 + y * 3 + z * 5 + x * z) as f32 % 4.0 * 0.04;
                let colour = lit(colours[usize::from(block.index())], normal).map(|c| c * shade);
                canvas.triangle([corner(0.0, 0.0), corner(1.0, 0.0), corner(1.0, 1.0)], colour);
                canvas.triangle([corner(0.0, 0.0), corner(1.0, 1.0), corner(0.0, 1.0)], colour);
            }
        }
    }
}

fn draw_impostor(
    canvas: &mut Canvas,
    mesh: &Impostor,
    origin: Point,
    footprint: [f32; 2],
    colours: &[Colour],
) {
    for triangle in mesh.indices().as_chunks::<3>().0 {
        let vertices = triangle.map(|index| index as usize);
        let corners =
            vertices.map(|v| [0, 1, 2].map(|axis| origin[axis] + mesh.positions()[v][axis]));
        let normal =
            [0, 1, 2].map(|axis| vertices.iter().map(|&v| mesh.normals()[v][axis] / 3.0).sum());
        let highest = (0..3).max_by(|&a, &b| corners[a][1].total_cmp(&corners[b][1])).unwrap_or(0);
        let block = mesh.blocks()[vertices[highest]];
        let colour = lit(colours[usize::from(block.index())], normal);
        canvas.triangle(corners, colour);

        // A skirt down from the rim hides the step to a neighbour that is drawn as cubes.
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let [a, b] = [from, to].map(|corner| mesh.positions()[vertices[corner]]);
            if [(0, 0.0), (2, 0.0), (2, footprint[1])]
                .iter()
                .any(|&(axis, rim)| a[axis] == rim && b[axis] == rim)
            {
                let foot = |[x, _, z]: Point| [x, origin[1], z];
                canvas.triangle([corners[from], corners[to], foot(corners[to])], colour);
                canvas.triangle([corners[from], foot(corners[to]), foot(corners[from])], colour);
            }
        }
    }
}

fn lit(colour: Colour, normal: Point) -> Colour {
    let facing: f32 = (0..3).map(|axis| normal[axis] * SUN[axis]).sum();
    colour.map(|channel| channel * (0.4 + 0.8 * facing.max(0.0)))
}

fn colour(name: &str) -> Colour {
    match name {
        "grass" | "ground" => [104.0, 164.0, 72.0],
        "water" => [62.0, 122.0, 196.0],
        "sand" => [222.0, 206.0, 148.0],
        "snow" => [246.0, 248.0, 252.0],
        "brick" => [204.0, 84.0, 60.0],
        "dirt" => [134.0, 98.0, 66.0],
        _ => [148.0, 142.0, 136.0],
    }
}
