//! Points, circles and ellipses in pixel coordinates.

use serde::Serialize;

/// A position in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Point {
    /// Rightwards.
    pub x: f32,
    /// Downwards.
    pub y: f32,
}

impl Point {
    /// The distance to `other`.
    pub fn distance(self, other: Self) -> f32 {
        (self - other).length()
    }

    /// The distance from the origin.
    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    /// The scalar product with `other`.
    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }
}

impl std::ops::Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl std::ops::Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl std::ops::Mul<f32> for Point {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

/// A circle in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Circle {
    /// The centre, rightwards.
    pub x: f32,
    /// The centre, downwards.
    pub y: f32,
    /// The radius.
    pub r: f32,
}

/// The unit circle, stretched by the symmetric matrix `[[xx, xy], [xy, yy]]` and moved to `centre`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipse {
    /// The centre.
    pub centre: Point,
    xx: f32,
    xy: f32,
    yy: f32,
}

impl Ellipse {
    /// A circle.
    pub fn round(centre: Point, radius: f32) -> Self {
        Self { centre, xx: radius, xy: 0.0, yy: radius }
    }

    /// The circle of the same centre and area.
    pub fn circle(&self) -> Circle {
        Circle { x: self.centre.x, y: self.centre.y, r: self.radius() }
    }

    /// The radius of the circle of the same area.
    pub fn radius(&self) -> f32 {
        (self.xx * self.yy - self.xy * self.xy).sqrt()
    }

    /// Half the long axis.
    pub fn long_radius(&self) -> f32 {
        (self.xx + self.yy) / 2.0 * (1.0 + self.elongation().length())
    }

    /// Half the width along the unit vector `axis`.
    pub fn extent(&self, axis: Point) -> f32 {
        self.stretch(axis).length()
    }

    /// How the outline departs from a circle: the relative radius gains `x·cos 2θ + y·sin 2θ`.
    pub fn elongation(&self) -> Point {
        Point { x: self.xx - self.yy, y: 2.0 * self.xy } * (1.0 / (self.xx + self.yy))
    }

    /// The short axis over the long one.
    pub fn aspect(&self) -> f32 {
        let elongation = self.elongation().length();
        (1.0 - elongation) / (1.0 + elongation)
    }

    /// Where a point of the unit circle's plane lands, relative to the centre.
    #[inline(always)]
    pub fn stretch(&self, unit: Point) -> Point {
        Point { x: self.xx * unit.x + self.xy * unit.y, y: self.xy * unit.x + self.yy * unit.y }
    }

    /// How far out `point` lies: 0 at the centre and 1 on the outline.
    #[inline(always)]
    pub fn reach(&self, point: Point) -> f32 {
        let Point { x, y } = point - self.centre;
        Point { x: self.yy * x - self.xy * y, y: self.xx * y - self.xy * x }.length()
            / (self.xx * self.yy - self.xy * self.xy)
    }

    /// The same shape, `factor` times as large.
    pub fn scaled(&self, factor: f32) -> Self {
        Self { centre: self.centre, xx: self.xx * factor, xy: self.xy * factor, yy: self.yy * factor }
    }

    /// The same shape, centred on `centre`.
    pub fn moved_to(&self, centre: Point) -> Self {
        Self { centre, ..*self }
    }

    /// The same ellipse with `x` and `y` swapped.
    pub(super) fn transposed(&self) -> Self {
        Self { centre: Point { x: self.centre.y, y: self.centre.x }, xx: self.yy, xy: self.xy, yy: self.xx }
    }

    /// The ellipse of the same centre and mean radius with the given [`elongation`](Self::elongation).
    pub(super) fn with_elongation(&self, elongation: Point) -> Self {
        let mean = (self.xx + self.yy) / 2.0;
        Self {
            centre: self.centre,
            xx: mean * (1.0 + elongation.x),
            xy: mean * elongation.y,
            yy: mean * (1.0 - elongation.x),
        }
    }

    /// The ellipse whose relative radius at angle θ differs from this one's by
    /// `change · (1, cos θ, sin θ, cos 2θ, sin 2θ)`, to first order.
    pub(super) fn adjusted(&self, change: [f32; 5]) -> Self {
        let [size, x, y, cos2, sin2] = change;
        let elongation = self.elongation() + Point { x: cos2, y: sin2 } * (1.0 / (1.0 + size));
        self.scaled(1.0 + size).with_elongation(elongation).moved_to(self.centre + self.stretch(Point { x, y }))
    }
}
