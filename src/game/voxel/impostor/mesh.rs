//! From a surface's samples to triangles.

use std::sync::Arc;

use super::Impostor;
use super::surface::{Grid, Patch, Surface};
use crate::voxel::Block;

/// How far a patch stays inside its columns, in blocks, so that no triangle is without area.
const PATCH_INSET: f32 = 0.125;

pub(super) struct Mesher {
    pub grid: Grid,
    block_size: f32,
    unedited_indices: Arc<[u32]>,
}

impl Mesher {
    pub fn new(grid: Grid, block_size: f32) -> Self {
        Self { unedited_indices: indices(&grid, &[]), grid, block_size }
    }

    /// The surface must fit the grid.
    pub fn mesh(&self, surface: &Surface) -> Impostor {
        let Grid { xs, zs, .. } = &self.grid;
        let vertices = (xs.len() - 2) * (zs.len() - 2) + 4 * surface.patches.len();
        let mut mesh = Impostor {
            positions: Vec::with_capacity(vertices),
            normals: Vec::with_capacity(vertices),
            blocks: Vec::with_capacity(vertices),
            indices: match &surface.patches[..] {
                [] => Arc::clone(&self.unedited_indices),
                patches => indices(&self.grid, patches),
            },
        };
        let mut add = |position: [f32; 3], normal, block| {
            mesh.positions.push(position.map(|blocks| blocks * self.block_size));
            mesh.normals.push(normal);
            mesh.blocks.push(Block::new(block));
        };

        let top = |i: usize, j: usize| surface.tops[j * xs.len() + i];
        let height = |i, j| top(i, j).height as f32;
        for j in 1..zs.len() - 1 {
            for i in 1..xs.len() - 1 {
                let x = (height(i - 1, j) - height(i + 1, j)) / (xs[i + 1] - xs[i - 1]) as f32;
                let z = (height(i, j - 1) - height(i, j + 1)) / (zs[j + 1] - zs[j - 1]) as f32;
                let y = (x * x + 1.0 + z * z).sqrt().recip();
                add([xs[i] as f32, height(i, j), zs[j] as f32], [x * y, y, z * y], top(i, j).block);
            }
        }
        for patch in &surface.patches {
            let [x0, z0] = patch.low.map(|at| at as f32 + PATCH_INSET);
            let [x1, z1] = patch.high.map(|at| at as f32 + 1.0 - PATCH_INSET);
            for [x, z] in [[x0, z0], [x0, z1], [x1, z1], [x1, z0]] {
                add([x, patch.top.height as f32, z], [0.0, 1.0, 0.0], patch.top.block);
            }
        }
        mesh
    }
}

/// A cell is a quad, or with a patch, that quad and four that join it to the cell's sides.
fn indices(grid: &Grid, patches: &[Patch]) -> Arc<[u32]> {
    let [cells_x, cells_z] = grid.cells().map(|cells| cells as u32);
    let row = cells_x + 1;
    let mut patches = patches.iter().zip((row * (cells_z + 1)..).step_by(4)).peekable();
    let mut indices = Vec::new();
    let mut quad = |[a, b, c, d]: [u32; 4]| indices.extend([a, b, c, a, c, d]);
    for cell in 0..cells_x * cells_z {
        let corner = cell / cells_x * row + cell % cells_x;
        let outer = [corner, corner + row, corner + row + 1, corner + 1];
        let Some((_, first)) = patches.next_if(|(patch, _)| patch.cell == cell) else {
            quad(outer);
            continue;
        };
        let inner = [0, 1, 2, 3].map(|corner| first + corner);
        quad(inner);
        for (from, to) in [(0, 1), (1, 2), (2, 3), (3, 0)] {
            quad([outer[from], outer[to], inner[to], inner[from]]);
        }
    }
    indices.into()
}
